#include "diagnose/diagnose.h"

static const char *describe_python(struct cli *cli)
{
    struct python python = interpreter_described(cli);

    if (!python.interpreter)
        return "no Python";
    return text_format(cli->arena, "Python %s%sin %s",
                       python.name ? python.name + strlen("python") : "", python.name ? " " : "",
                       python.prefix);
}

struct examination *examination_run(struct cli *cli)
{
    struct examination *e = arena_make(cli->arena, struct examination, .findings.cli = cli);
    bool usable = !cli->caller || files_open(cli, cli->caller);

    if (!hardware_settle(cli))
        return NULL;

    for (char **path = cli->arguments; *path; path++)
        usable &= files_add(cli, &e->files, *path);
    if (!usable)
        return NULL;
    if (!*cli->arguments) {
        files_add_environment(cli, &e->files);
        surroundings_driver(&e->findings);
        surroundings_shim(&e->findings);
    }
    e->file_count = scan_run(cli, &e->files, observe_subject, &e->findings);
    vec_each(const char, site, &e->files.sites)
        damage_examine(&e->findings, site);
    if (!*cli->arguments)
        surroundings_container(&e->findings);
    findings_conclude(&e->findings);
    e->without_cuda = !*cli->arguments;
    vec_each(const struct group, group, &e->findings.groups)
        e->without_cuda &= !group->uses_cuda;

    struct process process = context_process(cli, interpreter_chosen(cli));

    e->driver = text_copy(cli->arena, driver_version(cli->machine, &process));
    if (!*cli->arguments || e->files.scripts.n)
        e->python = describe_python(cli);
    e->rule_errors = machine_config(cli->machine)->errors.n;
    return e;
}

const char *examination_word(enum severity severity)
{
    static const char *const words[] = {
        [SEVERITY_BROKEN] = "broken",   [SEVERITY_WARNING] = "warning",
        [SEVERITY_RESCUED] = "rescued", [SEVERITY_OPTIONAL] = "optional",
        [SEVERITY_NONE] = "fine",
    };

    return words[severity];
}

enum severity examination_worst(const struct examination *examination)
{
    for (enum severity severity = 0; severity < SEVERITY_OPTIONAL; severity++)
        if (examination->findings.counts[severity])
            return severity;
    return SEVERITY_NONE;
}

/* A rescue passes if it is by the real library, and nothing remains to be done for it. */
static bool passes_strictly(const struct examination *examination)
{
    const struct findings *findings = &examination->findings;

    vec_each(const struct finding, finding, &findings->list)
        if (finding->severity == SEVERITY_RESCUED && finding->cause.substitute)
            return false;
    vec_each(const struct remedy, remedy, &findings->remedies)
        if (remedy->kind != REMEDY_REAL_COPY)
            return false;
    return !findings->counts[SEVERITY_WARNING] && !examination->rule_errors &&
           !examination->without_cuda;
}

int examination_exit_status(struct cli *cli, const struct examination *examination)
{
    if (examination->findings.counts[SEVERITY_BROKEN] ||
        ((cli->options & OPTION_STRICT) && !passes_strictly(examination)))
        return EXIT_BROKEN;
    return EXIT_FINE;
}
