#include "diagnose/diagnose.h"

static const struct build_row *fitting_build(struct machine *machine, const struct process *process,
                                             const struct package *package)
{
    table_each(build, table_builds) {
        bool fits = text_matches(table_text(build->package), package->name) &&
                    !driver_objection(machine, process, build->cuda_major, EVERY_GPU);

        vec_each(const struct gpu, gpu, gpus_of(machine))
            fits &=
                !gpu->capability || (build->oldest_gpu <= gpu->capability &&
                                     (!build->newest_gpu || gpu->capability <= build->newest_gpu));
        if (fits)
            return build;
    }
    return NULL;
}

/* The names of the packages beside `package` that match a list of patterns. */
static struct vec installed_among(struct machine *machine, const struct package *package,
                                  table_offset patterns)
{
    struct vec names = {0};

    vec_each(const struct package, other, packages_in(machine->packages, package->root))
        if (list_matches(table_text(patterns), other->name))
            vec_push(machine->arena, &names, other->name);
    vec_sort(&names);
    return names;
}

bool builds_advise(struct cli *cli, struct vec *remedies, const struct process *process,
                   const struct package *package)
{
    struct machine *machine = cli->machine;
    struct arena *arena = machine->arena;
    const struct build_row *build = package && !tools_conda_owner(machine, package)
                                        ? fitting_build(machine, process, package)
                                        : NULL;

    if (!build)
        return false;

    struct vec words = vec_of(arena, text_quote(arena, table_text(build->requirement)));
    struct vec companions = installed_among(machine, package, build->companions);
    struct vec removed = installed_among(machine, package, build->removed);

    vec_extend(arena, &words, &companions);
    if (build->index)
        vec_push(arena, &words, text_format(arena, "--index-url %s", table_text(build->index)));

    const char *arguments = text_join(arena, &words, " ");
    const char *install = tools_pip(machine, process, "install", arguments), *first = NULL;

    /*
     * Another build of the installed release satisfies the requirement, so it is replaced by force.
     */
    if (build->index)
        first = tools_pip(machine, process, "install",
                          text_format(arena, "--force-reinstall --no-deps %s", arguments));
    else if (removed.n)
        first = tools_pip(machine, process, "uninstall", text_join(arena, &removed, " "));
    advice_add(cli, remedies, REMEDY_BUILD, "%s%s%s", first ? first : "", first ? " && " : "",
               install);
    return true;
}

/* The directory of a forward-compatibility driver that would run the CUDA major here, or NULL. */
static const char *usable_compat(struct machine *machine, const struct process *process,
                                 const char *needed)
{
    struct copies copies = {
        machine,
        process,
        {catalog_name(machine, driver_soname(machine)), .skipped_tiers = ~(1U << TIER_COMPAT)}};

    for (const struct copy *copy;
         !machine->assumed_driver && driver_kernel(machine) && (copy = copies_next(&copies));)
        if (!judge_candidate(machine, process, copy) &&
            version_compare(provenance_version(machine, copy->object), needed) >= 0)
            return path_dir(machine->arena, copy->object->path);
    return NULL;
}

void builds_advise_for_machine(struct cli *cli, struct vec *remedies, const struct process *process,
                               const struct package *package, unsigned cuda_major)
{
    struct machine *machine = cli->machine;
    const char *needed = driver_needed(machine, cuda_major);
    const char *compat = needed ? usable_compat(machine, process, needed) : NULL;

    if (compat)
        advice_add(cli, remedies, REMEDY_DRIVER,
                   "export LD_LIBRARY_PATH=%s${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}",
                   text_quote(machine->arena, compat));
    else if (builds_advise(cli, remedies, process, package))
        return;
    else if (needed)
        advice_add(cli, remedies, REMEDY_ANY_BUILD,
                   "# update the NVIDIA driver to %s or newer, or install builds for an older CUDA",
                   needed);
    else
        advice_add(cli, remedies, REMEDY_ANY_BUILD,
                   "# install builds for an older CUDA, as this GPU is too old for any other");
}

bool builds_is_for_cpu(struct machine *machine, const struct package *package)
{
    table_each(row, table_cpu_builds) {
        struct vec paths = {0};

        if (package->build || !text_matches(table_text(row->package), package->name))
            continue;
        list_each(pattern, table_text(row->gpu_files))
            fs_glob(&machine->fs, package->root, pattern, &paths);
        vec_each(const char, path, &paths)
            if (machine_has(machine, path))
                return false;
        return !row->helper || !packages_user_of(machine->packages, package);
    }
    return false;
}
