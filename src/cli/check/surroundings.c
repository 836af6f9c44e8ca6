#include "cli/check/surroundings.h"

#include "base/text.h"
#include "cli/check/observe.h"
#include "cli/context.h"
#include "cli/linker.h"
#include "cli/output.h"
#include "search/driver.h"
#include "search/loader.h"
#include "search/provenance.h"

static struct unit *machine_unit(struct findings *findings)
{
    struct unit *unit = findings_unit(findings, findings_group(findings, NULL, "/"), "/");

    unit->of_host = true;
    return unit;
}

static void note_optional(struct findings *findings, const char *name, const struct object *driver,
                          const char *text)
{
    findings_observe(findings, machine_unit(findings), SEVERITY_OPTIONAL,
                     (struct cause){"linker", name, driver->path, text}, NULL, NULL);
}

void surroundings_driver(struct findings *findings)
{
    struct cli *cli = findings->cli;
    struct machine *machine = cli->machine;
    const struct libname *soname = catalog_name(&machine->catalog, driver_soname(machine));
    const char *link_name = catalog_compose(&machine->catalog, soname->stem, "")->full;
    const struct plan *plan = context_plan(cli, soname->full, MEND_WRONG_COPIES);
    const struct plan *by_link_name = context_plan(cli, link_name, MEND_WRONG_COPIES);

    if (plan->would_load)
        observe_plan(findings, machine_unit(findings), NULL, plan);
    /* Under its other name the same file is the same cause. */
    if (by_link_name->would_load && (!plan->would_load || plan->outcome == OUTCOME_FINE) &&
        !plan->cautions.n)
        observe_plan(findings, machine_unit(findings), NULL, by_link_name);
    if (!plan->root->to || plan->cautions.n)
        return;

    const struct object *driver = plan->root->to->object;
    const char *word = context_command_word(cli);

    if (!linker_finds(cli, link_name))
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
           (first.st_mtim.tv_sec != second.st_mtim.tv_sec
                ? first.st_mtim.tv_sec > second.st_mtim.tv_sec
                : first.st_mtim.tv_nsec > second.st_mtim.tv_nsec);
}

/* A package in `site` that cannot do without `wheel`, or NULL. */
static struct package *user_of(struct machine *machine, const struct package *wheel)
{
    const struct vec *packages = packages_in(machine->packages, wheel->root);

    vec_each(struct package, package, packages) {
        const struct vec *requirements = packages_requirements(machine->packages, package);

        vec_each(const struct requirement, requirement, requirements)
            if (!requirement->optional && streq(requirement->name, wheel->name))
                return package;
    }
    return NULL;
}

static void note_overwritten(struct findings *findings, struct package *victim,
                             struct package *writer, const char *path)
{
    struct cli *cli = findings->cli;
    struct machine *machine = cli->machine;
    struct package *user = user_of(machine, victim);

    /* The loss of what nothing needs, to what something does, is a repair. */
    if (!user && user_of(machine, writer))
        return;

    const struct libname *name = catalog_name(&machine->catalog, path);
    struct cause cause = {
        "overwritten", name->full, path,
        text_format(machine->arena, "%s %s has overwritten the files of %s %s, such as %s",
                    writer->name, writer->version, victim->name, victim->version, name->full),
        .key = text_format(machine->arena, "%s %s", victim->info, writer->info)};
    struct unit *unit =
        findings_unit(findings, findings_group(findings, user ? user : victim, path), path);
    struct observation *observation =
        findings_observe(findings, unit, SEVERITY_WARNING, cause, NULL, NULL);
    struct process process = context_process(cli, context_importer(cli, path));
    struct remedy remedy = {REMEDY_FETCH, name->full};
    struct wanted wanted = {name, provenance_of_name(victim->name), .asker = path};

    unit->of_host = true;
    if (installer_plan(machine, &process, &wanted, &remedy.installer, &remedy.fetch) &&
        remedy.fetch.reinstall) {
        remedy.fetch.in_place = true;
        findings_advise_one(findings, observation, remedy);
    }
}

static void note_damage(struct findings *findings, const struct package *package)
{
    struct cli *cli = findings->cli;

    /* Distributions leave RECORD out, which matters only for a package with code to check. */
    if (package->damage &&
        (!strstr(package->damage, "No such file") || map_get(&findings->by_group, package->info)))
        output_error(cli, "%s; %s is judged with less detail",
                     text_printable(cli->arena, package->damage), package->name);
}

void surroundings_packages(struct findings *findings, const char *site)
{
    struct cli *cli = findings->cli;
    struct machine *machine = cli->machine;
    const struct vec *packages = packages_in(machine->packages, site);
    struct map owners = {0};

    vec_each(struct package, package, packages) {
        const struct vec *files = packages_files(machine->packages, package);
        bool noted = package->build || !catalog_wheel(&machine->catalog, package->name)->n;

        note_damage(findings, package);
        vec_each(const struct owned_file, file, files) {
            if (noted || !catalog_name(&machine->catalog, file->path)->library)
                continue;

            struct package *other = map_get(&owners, file->path);
            const char *path = path_join(cli->arena, site, file->path);

            *map_slot(machine->arena, &owners, file->path) = package;
            if (other && other != package && holds_file(machine, package, other, path))
                note_overwritten(findings, other, package, path);
            else if (other && other != package)
                note_overwritten(findings, package, other, path);
            noted = other;
        }
    }
}
