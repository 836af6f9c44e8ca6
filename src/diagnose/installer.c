#include "diagnose/diagnose.h"

static struct vec specifiers_of(struct arena *arena, const char *requirement)
{
    return text_split(arena, requirement + strcspn(requirement, "<>="), ",");
}

bool installer_satisfies(struct arena *arena, const char *version, const char *requirement)
{
    struct vec specifiers = specifiers_of(arena, requirement);

    vec_each(const char, specifier, &specifiers) {
        const char *bound = specifier + strspn(specifier, "<>=");
        int order = version_compare(version, bound);

        if ((*specifier == '<' && order >= 0) || (*specifier == '>' && order < 0) ||
            (*specifier == '=' && !version_extends(version, text_replace(arena, bound, ".*", ""))))
            return false;
    }
    return true;
}

static const char *restricted(struct arena *arena, const char *requirement, const char *sign,
                              const char *version)
{
    return text_format(arena, "%s%s%s%s", requirement, strpbrk(requirement, "<>=") ? "," : "", sign,
                       version);
}

/* What to ask pip for, before any pin; NULL if no version is left. */
static const char *requirement_for(struct machine *machine, const struct release *release,
                                   const struct wanted *wanted)
{
    struct arena *arena = machine->arena;
    const char *limit = judge_ceiling(machine, release_library(release), EVERY_GPU);
    const char *requirement = table_text(release->pip);

    if (!*requirement || (strchr(requirement, '{') && !*wanted->name->version))
        return NULL;
    requirement = text_replace(arena, requirement, "{version}", wanted->name->version);
    if (wanted->minimum)
        requirement = restricted(arena, requirement, ">=", wanted->minimum);
    if (!limit)
        return requirement;

    struct vec specifiers = specifiers_of(arena, requirement);
    bool below_already = false;

    vec_each(const char, specifier, &specifiers) {
        int order = version_compare(specifier + strspn(specifier, "<>="), limit);

        if (*specifier != '<' && order >= 0)
            return NULL;
        below_already |= *specifier == '<' && order <= 0;
    }
    return below_already ? requirement : restricted(arena, requirement, "<", limit);
}

/* For the wanted CUDA major if it can be had, else for the newest that this machine runs. */
static const struct release *pick_release(struct machine *machine, const struct process *process,
                                          const struct wanted *wanted, bool from_conda)
{
    struct vec releases = catalog_releases_or_all(machine, wanted->name);
    const struct release *best = NULL;

    vec_each(const struct release, release, &releases) {
        bool is_wanted = release->cuda_major == wanted->cuda_major;

        if ((from_conda ? !release->conda : !requirement_for(machine, release, wanted)) ||
            driver_objection(machine, process, release->cuda_major,
                             is_wanted || releases.n == 1 ? SOME_GPU : EVERY_GPU))
            continue;
        if (!best || best->cuda_major != wanted->cuda_major || is_wanted)
            best = release;
    }
    return best;
}

static struct vec installed_packages(struct machine *machine, const struct process *process,
                                     const char *caller)
{
    struct vec sites = environment_path(machine, process), roots = {0}, packages = {0};
    const char *own = caller ? environment_site_of(machine->arena, caller) : NULL;

    if (own)
        vec_push(machine->arena, &roots, own);
    vec_each(const struct site, site, &sites)
        vec_add(machine->arena, &roots, site->path);
    vec_each(const char, root, &roots)
        vec_extend(machine->arena, &packages, packages_in(machine->packages, root));
    return packages;
}

/* Some package's requirement of `name`: a pin if there is one, and a firm one before an extra's. */
static const struct requirement *required(struct machine *machine, const struct vec *packages,
                                          const char *name)
{
    const struct requirement *best = NULL;
    int best_score = -1;

    vec_each(struct package, package, packages) {
        const struct vec *requirements = packages_requirements(machine->packages, package);

        vec_each(const struct requirement, requirement, requirements) {
            int score = 2 * (requirement->pin != NULL) + !requirement->optional;

            if (streq(requirement->name, name) && score > best_score) {
                best = requirement;
                best_score = score;
            }
        }
    }
    return best;
}

/* Whether the package lists the library, and that is gone or is not as it was installed. */
static bool has_lost(struct machine *machine, struct package *package, const char *soname)
{
    vec_each(const struct owned_file, file, packages_files(machine->packages, package)) {
        const char *path = path_join(machine->arena, package->root, file->path);
        struct stat status;

        if (streq(path_base(path), soname))
            return !fs_stat(machine->arena, path, &status) ||
                   (file->size >= 0 && file->size != status.st_size) ||
                   packages_other_owner(machine->packages, package, file);
    }
    return false;
}

/* The release of `name` that the environment had or that it pins, or NULL. */
static const char *pinned_version(struct machine *machine, const struct vec *packages,
                                  const char *name, const struct wanted *wanted)
{
    vec_each(struct package, package, packages) {
        if (!streq(package->name, name))
            continue;
        if (has_lost(machine, package, wanted->name->soname))
            return package->version;
        /* The copy that will not do may be the pinned release itself. */
        if (wanted->found && path_below(wanted->found->path, package->root))
            return NULL;
    }

    const struct requirement *asked = required(machine, packages, name);

    return asked ? asked->pin : NULL;
}

const char *installer_requirement(struct machine *machine, const struct process *process,
                                  const struct wanted *wanted)
{
    const struct release *release = pick_release(machine, process, wanted, false);

    if (!release)
        return NULL;

    const char *requirement = requirement_for(machine, release, wanted);
    const char *name = catalog_package(machine->arena, requirement);
    struct vec packages = installed_packages(machine, process, wanted->caller);
    const char *version = pinned_version(machine, &packages, name, wanted);

    if (version && text_made_of(version, DIGITS ".*") &&
        installer_satisfies(machine->arena, version, requirement))
        return text_format(machine->arena, "%s==%s", name, version);
    return requirement;
}

const char *installer_conda_command(struct machine *machine, const struct process *process,
                                    const struct wanted *wanted)
{
    struct arena *arena = machine->arena;
    struct vec condas = environment_condas(machine, process, wanted->caller);
    const struct release *release = pick_release(machine, process, wanted, true);

    if (!condas.n || !release || environment_python(machine, &process->programs).settings ||
        wanted->minimum || judge_ceiling(machine, wanted->name->library, EVERY_GPU))
        return NULL;

    const char *specs =
        text_replace(arena, table_text(release->conda), "{version}", wanted->name->version);

    /* conda keeps one CUDA major in an environment, and one major of each library. */
    vec_each(const struct package, package, packages_in(machine->packages, condas.at[0])) {
        bool sets_cuda_major =
            streq(package->name, "cuda-version") || streq(package->name, "cudatoolkit");

        if (streq(package->name, catalog_package(arena, specs)) ||
            (sets_cuda_major && version_major(package->version) != release->cuda_major))
            return NULL;
    }
    return installer_conda_install(
        arena, condas.at[0], text_format(arena, "'%s'", text_replace(arena, specs, " ", "' '")));
}

const char *installer_conda_install(struct arena *arena, const char *prefix, const char *arguments)
{
    return text_format(arena, "conda install %s -c conda-forge -p %s", arguments,
                       text_quote(arena, prefix));
}

const char *installer_pip_install(struct machine *machine, const struct process *process,
                                  const char *arguments)
{
    struct arena *arena = machine->arena;
    struct python python = environment_python(machine, &process->programs);

    if (!python.interpreter)
        return text_format(arena, "pip install %s", arguments);

    const char *word = text_quote(arena, python.interpreter);

    if (environment_is_uvs(&python))
        return text_format(arena, "uv pip install %s --python %s", arguments, word);
    if (python.settings && !fs_exists(arena, path_join(arena, python.prefix, "bin/pip")))
        return text_format(arena, "PIP_PYTHON=%s pip install %s", word, arguments);
    return text_format(arena, "%s -m pip install %s", word, arguments);
}

const char *installer_reinstall_command(struct machine *machine, const struct process *process,
                                        const char *requirement)
{
    return installer_pip_install(machine, process,
                                 text_format(machine->arena, "%s --no-deps --force-reinstall",
                                             text_quote(machine->arena, requirement)));
}
