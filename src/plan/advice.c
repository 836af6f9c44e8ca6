#include "plan/advice.h"

#include "base/text.h"
#include "search/driver.h"
#include "search/environment.h"

/* For the program's generation if there is one, else for the newest that this machine runs. */
static const struct release *pick_release(struct machine *machine, const struct snapshot *snapshot,
                                          const struct refusal *refusal)
{
    const struct libname *name = refusal->install;
    const struct release *best = NULL;

    if (!name || !name->library)
        return NULL;

    struct vec releases = catalog_is_link_name(name) ? name->library->releases
                                                     : catalog_releases(&machine->catalog, name);

    vec_each(const struct release, release, &releases) {
        if ((!release->pip && !release->conda) ||
            driver_objection(machine, snapshot, release->generation))
            continue;
        best = release;
        if (release->generation == refusal->generation)
            break;
    }
    return best;
}

/* conda keeps one CUDA generation in an environment, so another one has to come from pip. */
static const char *conda_prefix(struct machine *machine, const struct snapshot *snapshot,
                                const struct vec *refusals)
{
    const struct refusal *first = refusals->at[0];
    struct vec condas = environment_condas(machine, snapshot, first->needer);

    if (!condas.n || environment_python(machine, snapshot).settings)
        return NULL;
    vec_each(const struct refusal, refusal, refusals)
        if (refusal->candidate && refusal->install &&
            text_after(refusal->candidate->path, path_join(machine->arena, condas.at[0], "")) &&
            !streq(object_name(machine, refusal->candidate)->soname, refusal->install->soname) &&
            streq(object_name(machine, refusal->candidate)->stem, refusal->install->stem))
            return NULL;
    return condas.at[0];
}

static const char *pip_command(struct machine *machine, const struct snapshot *snapshot,
                               const char *packages, bool upgrade)
{
    struct arena *arena = machine->arena;
    struct python python = environment_python(machine, snapshot);
    const char *option = upgrade ? " --upgrade" : "", *prefix = environment_user_prefix(machine);

    if (python.settings && strstr(python.settings, "\nuv = "))
        return text_format(arena, "uv pip install %s%s --python %s", packages, option,
                           text_quote(arena, python.interpreter));
    if (python.settings && !fs_exists(arena, path_join(arena, python.prefix, "bin/pip")))
        return text_format(arena, "PIP_PYTHON=%s pip install %s%s",
                           text_quote(arena, python.interpreter), packages, option);
    /* A distribution's own interpreter refuses to install into itself. */
    if (python.interpreter && (python.settings || !streq(python.prefix, "/usr")))
        return text_format(arena, "%s -m pip install %s%s", text_quote(arena, python.interpreter),
                           packages, option);
    if (!prefix)
        return text_format(arena, "pip install %s%s", packages, option);
    return text_format(arena, "pip install %s --ignore-installed --prefix %s", packages,
                       text_quote(arena, prefix));
}

static const char *at_least(struct arena *arena, const char *requirement, const char *minimum)
{
    if (!minimum)
        return requirement;
    return text_format(arena, "%s%s>=%s", requirement, strpbrk(requirement, "<>=") ? "," : "",
                       minimum);
}

const char *advice_command(struct machine *machine, const struct snapshot *snapshot,
                           const struct vec *refusals)
{
    struct arena *arena = machine->arena;
    struct vec pip = {0}, conda = {0};
    bool upgrade = false, pip_has_all = true;

    vec_each(const struct refusal, refusal, refusals) {
        const struct release *release = pick_release(machine, snapshot, refusal);

        if (!release)
            continue;

        struct vec specs = text_split(arena, release->conda, " ");

        vec_each(const char, spec, &specs)
            vec_add(arena, &conda, text_quote(arena, spec));
        if (release->pip)
            vec_add(arena, &pip,
                    text_quote(arena, at_least(arena, release->pip, refusal->minimum)));
        pip_has_all &= release->pip != NULL;
        /* With a copy of that soname about, an installer would see nothing to do. */
        upgrade |= refusal->found ||
                   (refusal->candidate && streq(object_name(machine, refusal->candidate)->soname,
                                                refusal->install->soname));
    }
    if (!pip.n && !conda.n)
        return NULL;

    const char *prefix = conda_prefix(machine, snapshot, refusals);

    if (conda.n && (prefix || !pip_has_all))
        return text_format(arena, "conda install %s -c conda-forge%s%s",
                           text_join(arena, &conda, " "), prefix ? " -p " : "",
                           prefix ? text_quote(arena, prefix) : "");
    return pip_command(machine, snapshot, text_join(arena, &pip, " "), upgrade);
}
