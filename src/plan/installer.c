#include "plan/installer.h"

#include <stdlib.h>

#include "base/text.h"
#include "search/environment.h"
#include "search/provenance.h"

struct installer installer_of(struct machine *machine, const struct process *process)
{
    struct python python = environment_python(machine, &process->programs);
    struct installer installer = {INSTALLER_PIP, python.interpreter, NULL};

    if (python.settings &&
        (text_after(python.settings, "uv = ") || strstr(python.settings, "\nuv = ")))
        installer.kind = INSTALLER_UV;
    else if (python.settings &&
             !fs_exists(machine->arena, path_join(machine->arena, python.prefix, "bin/pip")))
        installer.kind = INSTALLER_OUTSIDE_PIP;
    return installer;
}

const char *installer_dir_name(struct arena *arena, const char *requirement)
{
    static const char spellings[][2][5] = {
        {"==", "-"}, {">=", "-ge-"}, {"<", "-lt-"}, {",", ""}, {".*", ""}};

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        requirement = text_replace(arena, requirement, spellings[i][0], spellings[i][1]);
    return requirement;
}

static struct vec specifiers_of(struct arena *arena, const char *requirement)
{
    return text_split(arena, requirement + strcspn(requirement, "<>="), ",");
}

bool installer_satisfies(struct arena *arena, const char *version, const char *requirement)
{
    struct vec specifiers = specifiers_of(arena, requirement);

    vec_each(const char, specifier, &specifiers) {
        const char *bound = specifier + strspn(specifier, "<>=");

        if (*specifier == '<'   ? version_compare(version, bound) >= 0
            : *specifier == '>' ? version_compare(version, bound) < 0
                                : !version_extends(version, text_replace(arena, bound, ".*", "")))
            return false;
    }
    return true;
}

static const char *restricted(struct arena *arena, const char *requirement, const char *operator,
                              const char * version)
{
    return text_format(arena, "%s%s%s%s", requirement,
                       strpbrk(requirement, "<>=") ? "," : "", operator, version);
}

const char *installer_ceiling(struct machine *machine, const struct library *library,
                              enum gpu_demand demand)
{
    const char *row = builtin_value(machine->arena, library->section, "ceiling");

    return row && driver_gpus_below(machine, strtoul(row, NULL, 16), demand) ? strchr(row, ' ') + 1
                                                                             : NULL;
}

/* What to ask pip for, before any pin; NULL if no version is left. */
static const char *requirement_for(struct machine *machine, const struct release *release,
                                   const struct wanted *wanted)
{
    struct arena *arena = machine->arena;
    const char *limit = installer_ceiling(machine, release->library, EVERY_GPU),
               *requirement = release->pip;

    if (!requirement || (strchr(requirement, '{') && !*wanted->name->version))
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

/* For the wanted generation if it can be had, else for the newest that this machine runs. */
static const struct release *pick_release(struct machine *machine, const struct process *process,
                                          const struct wanted *wanted, bool has_conda)
{
    const struct libname *name = wanted->name;
    struct vec releases = catalog_is_link_name(name) ? name->library->releases
                                                     : catalog_releases(&machine->catalog, name);
    const struct release *best = NULL;

    vec_each(const struct release, release, &releases) {
        bool in_conda =
            has_conda && release->conda && !installer_ceiling(machine, release->library, EVERY_GPU);

        if ((!in_conda && !requirement_for(machine, release, wanted)) ||
            driver_objection(machine, process, release->generation,
                             release->generation == wanted->generation || releases.n == 1
                                 ? SOME_GPU
                                 : EVERY_GPU))
            continue;
        if (!best || best->generation != wanted->generation ||
            release->generation == wanted->generation)
            best = release;
    }
    return best;
}

static struct vec installed_packages(struct machine *machine, const struct process *process,
                                     const char *asker)
{
    struct vec sites = environment_path(machine, process), roots = {0}, packages = {0};
    const char *own = asker ? environment_site_of(machine->arena, asker) : NULL;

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

/* What the environment's packages mean for installing one more. */
struct standing {
    struct package *same;    /* the package itself, if it is installed */
    bool other_generation;   /* wheels of another generation, which write the same files */
    bool damaged;            /* `same` lists the library, which is gone or not as installed */
    bool overwriter_is_used; /* another package has written it, and something needs that one */
};

static struct standing read_standing(struct machine *machine, const struct vec *packages,
                                     const char *name, const struct libname *library)
{
    struct standing standing = {0};
    unsigned generation = provenance_of_name(name);
    const char *path = NULL;
    struct stat status;

    vec_each(struct package, package, packages) {
        unsigned own = provenance_of_name(package->name);

        if (streq(package->name, name) && !standing.same)
            standing.same = package;
        standing.other_generation |= generation && own && own != generation &&
                                     catalog_wheel(&machine->catalog, package->name)->n;
    }
    if (standing.same) {
        const struct vec *files = packages_files(machine->packages, standing.same);

        vec_each(const struct owned_file, file, files) {
            if (!streq(path_base(file->path), library->soname))
                continue;
            path = path_join(machine->arena, standing.same->root, file->path);
            standing.damaged = !fs_stat(machine->arena, path, &status) ||
                               (file->size >= 0 && file->size != status.st_size);
        }
    }
    vec_each(struct package, package, packages) {
        if (!path || package == standing.same ||
            !catalog_wheel(&machine->catalog, package->name)->n ||
            !packages_file(machine->packages, package, path))
            continue;

        const struct requirement *use = required(machine, packages, package->name);

        standing.damaged = true;
        standing.overwriter_is_used |= use && !use->optional;
    }
    return standing;
}

/* conda keeps one CUDA generation in an environment, and one major of each library. */
static bool conda_has_room(struct machine *machine, const char *prefix,
                           const struct release *release, const struct wanted *wanted)
{
    const struct vec *packages = packages_in(machine->packages, prefix);
    const char *own = catalog_package(machine->arena, release->conda);

    if (wanted->near && path_below(wanted->near->path, prefix))
        return false;
    vec_each(const struct package, package, packages) {
        bool sets_generation =
            streq(package->name, "cuda-version") || streq(package->name, "cudatoolkit");

        if (streq(package->name, own) ||
            (sets_generation && version_major(package->version) != release->generation))
            return false;
    }
    return true;
}

/* Narrows the requirement to the release that the environment has or pins, if that would do. */
static void pin(struct machine *machine, const struct vec *packages,
                const struct standing *standing, const struct wanted *wanted, struct fetch *fetch)
{
    struct arena *arena = machine->arena;
    const char *name = catalog_package(arena, fetch->requirement);
    const struct requirement *asked = required(machine, packages, name);
    const char *version = standing->damaged ? standing->same->version : asked ? asked->pin : NULL;

    if (!version || !text_made_of(version, DIGITS ".*") ||
        !installer_satisfies(arena, version, fetch->requirement))
        return;
    /* The copy that will not do may be that very release. */
    if (!standing->damaged && standing->same && wanted->found &&
        path_below(wanted->found->path, standing->same->root))
        return;
    fetch->requirement = text_format(arena, "%s==%s", name, version);
    fetch->reinstall = standing->damaged && !standing->overwriter_is_used;
}

static bool put_in_store(struct machine *machine, struct fetch *fetch)
{
    const char *store = environment_store(machine);

    if (store && !fetch->in_place)
        fetch->aside = text_format(machine->arena, "%s/" STORE_WHEELS "/%s", store,
                                   installer_dir_name(machine->arena, fetch->requirement));
    return fetch->aside;
}

bool installer_plan(struct machine *machine, const struct process *process,
                    const struct wanted *wanted, struct installer *installer, struct fetch *fetch)
{
    struct arena *arena = machine->arena;
    struct python python = environment_python(machine, &process->programs);
    struct vec condas =
        python.settings ? (struct vec){0} : environment_condas(machine, process, wanted->asker);
    const struct release *release = pick_release(machine, process, wanted, condas.n);

    if (!release)
        return false;
    *installer = installer_of(machine, process);
    *fetch = (struct fetch){
        .requirement = requirement_for(machine, release, wanted),
        .generation = release->generation,
        .in_place = wanted->found && wanted->found->loaded,
    };
    if (condas.n && release->conda && !installer_ceiling(machine, release->library, EVERY_GPU) &&
        !wanted->minimum && conda_has_room(machine, condas.at[0], release, wanted)) {
        installer->conda = condas.at[0];
        fetch->conda = text_replace(arena, release->conda, "{version}", wanted->name->version);
    }
    if (!fetch->requirement)
        return installer->conda;

    struct vec packages = installed_packages(machine, process, wanted->asker);
    const char *name = catalog_package(arena, fetch->requirement);
    struct standing standing = read_standing(machine, &packages, name, wanted->name);
    /* A distribution's own interpreter refuses to install into itself. */
    bool own_environment = python.interpreter && (python.settings || !streq(python.prefix, "/usr"));

    pin(machine, &packages, &standing, wanted, fetch);
    if (fetch->reinstall || (own_environment && !standing.same && !standing.other_generation))
        return !fetch->in_place || fetch->reinstall;
    return put_in_store(machine, fetch) || installer->conda;
}

bool installer_clash(struct arena *arena, const struct installer *installer,
                     const struct fetch *fetch, const struct fetch *other)
{
    const char *own = installer->conda ? fetch->conda : fetch->requirement;
    const char *others = installer->conda ? other->conda : other->requirement;

    if (!others || fetch->reinstall || (!installer->conda && (fetch->aside || other->aside)))
        return false;
    return fetch->generation != other->generation ||
           (streq(catalog_package(arena, own), catalog_package(arena, others)) &&
            !streq(own, others));
}

bool installer_set_aside(struct machine *machine, struct installer *installer, struct fetch *fetch)
{
    installer->conda = fetch->conda = NULL;
    return fetch->requirement && put_in_store(machine, fetch);
}
