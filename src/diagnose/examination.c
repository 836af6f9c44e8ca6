#include "diagnose/diagnose.h"

struct examination *examination_run(struct cli *cli)
{
    struct examination *e = arena_make(cli->arena, struct examination, .findings.cli = cli);
    bool usable = !cli->caller || files_open(cli, cli->caller);

    if (cli->driver &&
        (!text_made_of(cli->driver, DIGITS ".") || version_major(cli->driver) < 100)) {
        output_error(cli, "--driver takes the driver's version, such as 580 or 570.133.07, not %s",
                     text_quote(cli->arena, cli->driver));
        return NULL;
    }
    cli->machine->assumed_driver = cli->driver;

    for (char **path = cli->arguments; *path; path++)
        usable &= files_add(cli, &e->files, *path);
    if (!usable)
        return NULL;
    if (!*cli->arguments) {
        files_add_environment(cli, &e->files);
        surroundings_driver(&e->findings);
    }
    e->file_count = scan_run(cli, &e->files, observe_subject, &e->findings);
    vec_each(const char, site, &e->files.sites)
        surroundings_packages(&e->findings, site);
    findings_conclude(&e->findings);

    struct process process = context_process(cli, interpreter_chosen(cli));

    e->driver = text_copy(cli->arena, driver_version(cli->machine, &process));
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

int examination_exit_status(struct cli *cli, const struct examination *examination)
{
    enum severity worst = examination_worst(examination);

    if ((cli->options & OPTION_STRICT) && (worst != SEVERITY_NONE || examination->rule_errors))
        return EXIT_BROKEN;
    return worst == SEVERITY_BROKEN ? EXIT_BROKEN : EXIT_FINE;
}
