#include "diagnose/diagnose.h"

const char *installer_specifiers(struct arena *arena, const char *requirement)
{
    return specifiers_read(arena, requirement + strlen(catalog_package(arena, requirement)));
}

/* Adds a condition, unless `version` is NULL. Returns NULL if no version is left. */
static const char *bounded(struct arena *arena, const char *specifiers, const char *sign,
                           const char *version)
{
    if (!specifiers || !version)
        return specifiers;

    const char *bound = text_format(arena, "%s%s", sign, version);
    const char *opposite = text_format(arena, "%s%s", *sign == '<' ? ">=" : "<", version);

    /* It says nothing new if no version could fail it. */
    return specifiers_combine(arena, specifiers, opposite)
               ? specifiers_combine(arena, specifiers, bound)
               : specifiers;
}

/* The versions of the release's wheel that this machine can use; NULL if there are none. */
static const char *usable_versions(struct machine *machine, const struct process *process,
                                   const struct release *release, const struct wanted *wanted)
{
    struct arena *arena = machine->arena;
    const struct library *library = release_library(release);
    const char *requirement = table_text(release->pip);

    if (!*requirement || (strchr(requirement, '{') && !*wanted->name->version))
        return NULL;

    const char *versions = installer_specifiers(
        arena, text_replace(arena, requirement, "{version}", wanted->name->version));

    versions = bounded(arena, versions, ">=", wanted->minimum);
    versions = bounded(arena, versions, "<", judge_ceiling(machine, library, EVERY_GPU));
    if (library->compiler)
        versions = bounded(arena, versions, "<",
                           driver_compiler_limit(machine, process, release->cuda_major));
    return versions;
}

/* For the wanted CUDA major if it can be had, else for the newest that this machine runs. */
static const struct release *pick_release(struct machine *machine, const struct process *process,
                                          const struct wanted *wanted, bool from_conda)
{
    struct vec releases = catalog_releases_or_all(machine, wanted->name);
    const struct release *best = NULL;

    if (wanted->cuda_major > table_cuda_majors[table_cuda_majors_count - 1].cuda_major)
        return NULL;
    vec_each(const struct release, release, &releases) {
        bool is_wanted = release->cuda_major == wanted->cuda_major;

        if ((from_conda ? !release->conda : !usable_versions(machine, process, release, wanted)) ||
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
    struct vec sites = environment_path(machine, process), roots = {0};
    const char *own = caller ? environment_site_of(machine->arena, caller) : NULL;
    /* If requirements contradict each other, the caller's own wins. */
    struct vec packages =
        vec_of(machine->arena, own ? packages_owner(machine->packages, caller) : NULL);

    if (own)
        vec_push(machine->arena, &roots, own);
    vec_each(const struct site, site, &sites)
        vec_add(machine->arena, &roots, site->path);
    vec_each(const char, root, &roots)
        vec_extend(machine->arena, &packages, packages_in(machine->packages, root));
    return packages;
}

/*
 * Narrows the versions by each requirement of `name` that leaves any: the firm ones, then extras'.
 */
static const char *narrow(struct machine *machine, const struct vec *packages, const char *name,
                          const char *versions)
{
    for (int optional = false; optional <= true; optional++) {
        vec_each(struct package, package, packages) {
            vec_each(const struct requirement, requirement,
                     packages_requirements(machine->packages, package)) {
                const char *both =
                    requirement->optional == optional && streq(requirement->name, name)
                        ? specifiers_combine(machine->arena, versions, requirement->specifiers)
                        : NULL;

                versions = both ? both : versions;
            }
        }
    }
    return versions;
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

/* Of the usable versions of `name`, the one that the environment had, or those that it asks for. */
static const char *preferred_versions(struct machine *machine, const struct vec *packages,
                                      const char *name, const char *usable,
                                      const struct wanted *wanted)
{
    vec_each(struct package, package, packages) {
        if (!streq(package->name, name))
            continue;
        if (has_lost(machine, package, wanted->name->soname) &&
            text_made_of(package->version, DIGITS ".") &&
            specifiers_admit(machine->arena, usable, package->version))
            return text_format(machine->arena, "==%s", package->version);
        /* The copy that will not do may be the pinned release itself. */
        if (wanted->found && path_below(wanted->found->path, package->root))
            return usable;
    }
    return narrow(machine, packages, name, usable);
}

const char *installer_requirement(struct machine *machine, const struct process *process,
                                  const struct wanted *wanted)
{
    struct arena *arena = machine->arena;
    const struct release *release = pick_release(machine, process, wanted, false);

    if (!release)
        return NULL;

    const char *name = catalog_package(arena, table_text(release->pip));
    struct vec packages = installed_packages(machine, process, wanted->caller);
    const char *versions = preferred_versions(
        machine, &packages, name, usable_versions(machine, process, release, wanted), wanted);
    const char *pin = specifiers_pin(arena, versions);

    if (pin && !text_ends(pin, "*"))
        return text_format(arena, "%s==%s", name, pin);
    return text_format(arena, "%s%s", name, versions);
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
    return tools_conda(arena, condas.at[0],
                       text_format(arena, "'%s'", text_replace(arena, specs, " ", "' '")));
}
