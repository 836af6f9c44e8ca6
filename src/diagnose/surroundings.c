#include "diagnose/diagnose.h"

#include "store/store.h"

static struct unit *machine_unit(struct findings *findings)
{
    return findings_unit(findings, findings_group(findings, NULL, "/"), "/");
}

static void note_optional(struct findings *findings, const char *name, const struct object *driver,
                          const char *text)
{
    findings_observe(findings, machine_unit(findings), SEVERITY_OPTIONAL,
                     (struct cause){CAUSE_LINKER, name, driver->path, text}, NULL, NULL);
}

void surroundings_driver(struct findings *findings)
{
    struct cli *cli = findings->cli;
    struct machine *machine = cli->machine;
    const struct libname *soname = catalog_name(machine, driver_soname(machine));
    const char *link_name = catalog_compose(machine, soname->stem, "")->full;
    const struct plan *plan = context_plan(cli, soname->full, FIX_WRONG_COPIES);
    const struct plan *by_link_name = context_plan(cli, link_name, FIX_WRONG_COPIES);

    if (plan->would_load)
        observe_plan(findings, machine_unit(findings), NULL, plan);
    /* Under its other name the same file is the same cause. */
    if (by_link_name->would_load && (!plan->would_load || plan->outcome == OUTCOME_FINE) &&
        !plan->warnings.n)
        observe_plan(findings, machine_unit(findings), NULL, by_link_name);
    if (!plan->root->to || plan->warnings.n)
        return;

    const struct object *driver = plan->root->to->object;
    const char *word = self_command_word(cli);

    if (!toolchain_finds(cli, link_name))
        note_optional(findings, link_name, driver,
                      text_format(machine->arena,
                                  "%s: linking with -l%s, as compilers of kernels do at run time, "
                                  "would fail; use %s run -- COMMAND, or %s link /usr/local/lib",
                                  link_name, soname->stem + strlen("lib"), word, word));
    if (!ldcache_find(machine->arena, loader_cache(machine), soname->full))
        note_optional(findings, soname->full, driver,
                      text_format(machine->arena,
                                  "%s: programs that look for it with ldconfig -p would fail; use "
                                  "%s link /usr/local/lib && ldconfig",
                                  soname->full, word));
}

void surroundings_shim(struct findings *findings)
{
    struct cli *cli = findings->cli;
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec files = pth_existing(cli, &process);
    struct vec remedies = vec_of(cli->arena, arena_make(cli->arena, struct remedy, REMEDY_ENABLE));

    vec_each(const struct pth, pth, &files) {
        if (!pth->version || version_compare(pth->version, CUDASHIM_VERSION) >= 0)
            continue;

        struct cause cause = {
            CAUSE_SHADOWED, SHIM_LIBRARY, pth->shim,
            text_format(
                cli->arena,
                "the environment has the shim of cudashim %s, and this is " CUDASHIM_VERSION,
                pth->version)};

        findings_advise(
            findings,
            findings_observe(findings, machine_unit(findings), SEVERITY_WARNING, cause, NULL, NULL),
            &remedies);
    }
}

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

/* A package in `site` that cannot do without `wheel`, or NULL. */
static struct package *user_of(struct machine *machine, const struct package *wheel)
{
    vec_each(struct package, package, packages_in(machine->packages, wheel->root))
        if (packages_requires(machine->packages, package, wheel->name))
            return package;
    return NULL;
}

static void note_overwritten(struct findings *findings, struct package *victim,
                             struct package *writer, const char *path)
{
    struct cli *cli = findings->cli;
    struct machine *machine = cli->machine;
    struct package *user = user_of(machine, victim);
    bool writer_is_used = user_of(machine, writer);

    /* Do not warn if no package requires the overwritten wheel and one requires its replacement. */
    if (!user && writer_is_used)
        return;

    const struct libname *name = catalog_name(machine, path);
    struct cause cause = {
        CAUSE_OVERWRITTEN, name->full, path,
        text_format(machine->arena, "%s %s has overwritten the files of %s %s, such as %s",
                    writer->name, writer->version, victim->name, victim->version, name->full),
        .key = text_format(machine->arena, "%s %s", victim->info, writer->info)};
    struct unit *unit =
        findings_unit(findings, findings_group(findings, user ? user : victim, path), path);
    struct observation *observation =
        findings_observe(findings, unit, SEVERITY_WARNING, cause, NULL, NULL);
    struct process process = context_process(cli, interpreter_for_file(cli, path));
    const char *requirement = text_format(machine->arena, "%s==%s", victim->name, victim->version);
    struct vec remedies = {0};

    if (!writer_is_used)
        advice_add(cli, &remedies, REMEDY_PACKAGE, "%s",
                   installer_reinstall_command(machine, &process, requirement));
    findings_advise(findings, observation, &remedies);
}

static void note_damage(struct findings *findings, const struct package *package)
{
    struct cli *cli = findings->cli;

    /* Distributions leave RECORD out, which matters only for a package with code to check. */
    if (package->damage &&
        (!package->lacks_metadata || map_get(&findings->by_group, package->info)))
        output_error(cli, "%s; %s is judged with less detail",
                     text_printable(cli->arena, package->damage), package->name);
}

void surroundings_packages(struct findings *findings, const char *site)
{
    struct machine *machine = findings->cli->machine;

    vec_each(struct package, package, packages_in(machine->packages, site)) {
        const struct vec *files = packages_files(machine->packages, package);

        note_damage(findings, package);
        if (package->build || !catalog_wheel(machine, package->name).n)
            continue;
        vec_each(const struct owned_file, file, files) {
            struct package *other = packages_other_owner(machine->packages, package, file);
            const char *path = other ? path_join(findings->cli->arena, site, file->path) : NULL;

            if (!other || !catalog_name(machine, path)->library)
                continue;
            if (!holds_file(machine, package, other, path))
                note_overwritten(findings, package, other, path);
            break;
        }
    }
}
