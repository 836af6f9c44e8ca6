#include "diagnose/diagnose.h"

/* Whether the file on disk is `a`'s rather than `b`'s: by its size, or else by who came last. */
static bool holds_file(struct machine *machine, struct package *a, struct package *b,
                       const char *path)
{
    struct arena *arena = machine->arena;
    long long own = packages_file(machine->packages, a, path)->size;
    struct stat file, first, second;

    if (own != packages_file(machine->packages, b, path)->size && fs_stat(arena, path, &file))
        return own == file.st_size;
    return fs_stat(arena, path_join(arena, a->info, "RECORD"), &first) &&
           fs_stat(arena, path_join(arena, b->info, "RECORD"), &second) &&
           (fs_earlier(second.st_mtim, first.st_mtim) ||
            (!fs_earlier(first.st_mtim, second.st_mtim) && strcmp(a->name, b->name) < 0));
}

/* Notes the cause for the package `about`. `command` may be NULL. */
static void note(struct findings *findings, struct package *about, enum severity severity,
                 struct cause cause, const char *command)
{
    struct unit *unit =
        findings_unit(findings, findings_group(findings, about, cause.path), cause.path);
    struct observation *observation = findings_observe(findings, unit, severity, cause, NULL, NULL);
    struct vec remedies = {0};

    observation->beyond_help = severity == SEVERITY_BROKEN;
    unit->group->damaged |= severity == SEVERITY_BROKEN;
    if (command)
        advice_add(findings->cli, &remedies, REMEDY_PACKAGE, "%s", command);
    findings_advise(findings, observation, &remedies);
}

static const char *reinstall_command(struct cli *cli, const struct package *package,
                                     const char *path)
{
    struct process process = context_process(cli, interpreter_for_file(cli, path));

    return tools_reinstall(cli->machine, &process,
                           text_format(cli->arena, "%s==%s", package->name, package->version));
}

static struct cause overwritten(struct arena *arena, const struct package *victim,
                                const struct package *writer, const char *path)
{
    return (struct cause){CAUSE_OVERWRITTEN, path_base(path), path,
                          text_format(arena, "%s %s has overwritten the files of %s %s, such as %s",
                                      writer->name, writer->version, victim->name, victim->version,
                                      path_base(path)),
                          .key = text_format(arena, "%s %s", victim->info, writer->info)};
}

/* One of NVIDIA's wheels. What needs the lost library gets a finding of its own. */
static void note_overwritten_wheel(struct findings *findings, struct package *victim,
                                   struct package *writer, const char *path)
{
    struct cli *cli = findings->cli;
    struct package *user = packages_user_of(cli->machine->packages, victim);
    bool writer_is_used = packages_user_of(cli->machine->packages, writer);

    /* Do not warn if no package requires the overwritten wheel and one requires its replacement. */
    if (user || !writer_is_used)
        note(findings, user ? user : victim, SEVERITY_WARNING,
             overwritten(cli->arena, victim, writer, path),
             writer_is_used ? NULL : reinstall_command(cli, victim, path));
}

static bool is_named_for_gpu(const struct package *package)
{
    return provenance_of_name(package->name) || text_ends(package->name, "-gpu");
}

static bool uses_cuda(const struct findings *findings, const struct package *package)
{
    const struct group *group = map_get(&findings->by_group, package->info);

    return (group && group->uses_cuda) || is_named_for_gpu(package);
}

/* The CUDA major of the framework that is installed beside the package, or 0. */
static unsigned cuda_major_of_framework(struct machine *machine, const struct package *package)
{
    table_each(framework, table_frameworks) {
        struct object *library = extension_framework_in(machine, framework, package->root);

        if (library)
            return provenance_built_for(machine, library);
    }
    return 0;
}

/* Two builds of one project, such as onnxruntime and onnxruntime-gpu. */
static void note_overwritten_twin(struct findings *findings, struct package *victim,
                                  struct package *writer, const char *path)
{
    struct cli *cli = findings->cli;
    struct process process = context_process(cli, interpreter_for_file(cli, path));
    unsigned own = provenance_of_name(victim->name);

    /*
     * Between two builds for a GPU, the later one stands unless only the earlier fits the
     * framework.
     */
    if (is_named_for_gpu(writer) ? !own || own != cuda_major_of_framework(cli->machine, victim)
                                 : !uses_cuda(findings, victim))
        return;

    struct cause cause = overwritten(cli->arena, victim, writer, path);
    const char *command = text_format(cli->arena, "%s && %s",
                                      tools_pip(cli->machine, &process, "uninstall", writer->name),
                                      reinstall_command(cli, victim, path));

    cause.brief = text_format(cli->arena, "overwritten by %s %s", writer->name, writer->version);
    note(findings, victim, SEVERITY_BROKEN, cause, command);
    findings_group(findings, writer, path)->moot = true;
}

static void note_gone(struct findings *findings, struct package *package, const char *path)
{
    struct cli *cli = findings->cli;
    const char *brief = text_format(cli->arena, "its file %s is gone", path_base(path));
    struct cause cause = {
        CAUSE_MISSING, path_base(path), path,
        text_format(cli->arena, "%s %s lacks its file %s", package->name, package->version, path),
        brief};

    note(findings, package, SEVERITY_BROKEN, cause, reinstall_command(cli, package, path));
}

static void examine_files(struct findings *findings, struct package *package)
{
    struct machine *machine = findings->cli->machine;
    bool nvidias = catalog_wheel(machine, package->name).n;

    vec_each(const struct owned_file, file, packages_files(machine->packages, package)) {
        const char *name = path_base(file->path);

        if (!strstr(name, ".so") || (nvidias && !catalog_name(machine, name)->library))
            continue;

        struct package *other = packages_other_owner(machine->packages, package, file);
        /*
         * People delete libraries to make an image smaller, but never the modules that Python
         * imports.
         */
        bool must_exist = !nvidias && (strstr(name, ".cpython-") || strstr(name, ".abi3.")) &&
                          uses_cuda(findings, package);
        const char *path =
            other || must_exist ? path_join(findings->cli->arena, package->root, file->path) : NULL;

        if (must_exist && !machine_has(machine, path)) {
            note_gone(findings, package, path);
            return;
        }

        const struct owned_file *twin =
            other ? packages_file(machine->packages, other, path) : NULL;

        if (!twin || (!nvidias && file->size == twin->size && streq(file->hash, twin->hash)))
            continue;
        if (!holds_file(machine, package, other, path))
            (nvidias ? note_overwritten_wheel : note_overwritten_twin)(findings, package, other,
                                                                       path);
        return;
    }
}

static void note_cpu_build(struct findings *findings, struct package *package)
{
    struct cli *cli = findings->cli;
    struct process process = context_process(cli, interpreter_for_file(cli, package->info));
    struct cause cause = {CAUSE_GPU, package->name, package->info,
                          text_format(cli->arena, "%s %s is a CPU build, and cannot use the GPU",
                                      package->name, package->version),
                          "a CPU build, which cannot use the GPU"};
    struct unit *unit =
        findings_unit(findings, findings_group(findings, package, package->info), package->info);
    struct vec remedies = {0};

    if (!builds_advise(cli, &remedies, &process, package))
        advice_add(cli, &remedies, REMEDY_PACKAGE, "# replace %s with its build for CUDA",
                   package->name);
    findings_advise(findings, findings_observe(findings, unit, SEVERITY_WARNING, cause, NULL, NULL),
                    &remedies);
}

void damage_examine(struct findings *findings, const char *site)
{
    struct cli *cli = findings->cli;

    vec_each(struct package, package, packages_in(cli->machine->packages, site)) {
        packages_files(cli->machine->packages, package);
        /* Distributions leave RECORD out, which matters only for a package with code to check. */
        if (package->damage &&
            (!package->lacks_metadata || map_get(&findings->by_group, package->info)))
            output_error(cli, "%s; %s is judged with less detail",
                         text_printable(cli->arena, package->damage), package->name);
        if (!package->build)
            examine_files(findings, package);
        if (gpus_of(cli->machine)->n && builds_is_for_cpu(cli->machine, package))
            note_cpu_build(findings, package);
    }
}
