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

void surroundings_container(struct findings *findings)
{
    struct cli *cli = findings->cli;
    const char *soname = driver_soname(cli->machine);
    bool uses_cuda = false;

    vec_each(const struct unit, unit, &findings->units)
        uses_cuda |= unit->uses_cuda || unit->group->uses_cuda;
    if (!uses_cuda || cli->driver || !driver_kernel(cli->machine))
        return;

    const struct plan *plan = context_plan(cli, soname, FIX_FAILURES);

    if (plan->root->to || plan->root->unloadable)
        return;

    struct cause cause = {
        CAUSE_DRIVER, soname, NULL,
        text_format(cli->arena, "the kernel has NVIDIA's driver, but its %s is not here", soname)};
    struct vec remedies = {0};

    advice_add(cli, &remedies, REMEDY_SETTING, "%s",
               advice_in_container(cli)
                   ? "# start the container with --gpus all"
                   : "# install the NVIDIA driver's libraries, which go with its kernel module");
    findings_advise(
        findings,
        findings_observe(findings, machine_unit(findings), SEVERITY_WARNING, cause, NULL, NULL),
        &remedies);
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
