#include "cli/check/examination.h"

#include "base/text.h"
#include "cli/check/observe.h"
#include "cli/check/surroundings.h"
#include "cli/context.h"
#include "search/driver.h"

struct examination *examination_run(struct cli *cli)
{
    struct examination *e = arena_make(cli->arena, struct examination, .findings.cli = cli);
    bool usable = true;

    for (char **path = cli->arguments; *path; path++)
        usable &= files_add(cli, &e->files, *path);
    if (!usable)
        return NULL;
    if (!*cli->arguments) {
        files_add_environment(cli, &e->files);
        surroundings_driver(&e->findings);
    }
    e->file_count = survey_run(cli, &e->files, observe_subject, &e->findings);
    vec_each(const char, site, &e->files.sites)
        surroundings_packages(&e->findings, site);
    findings_conclude(&e->findings);

    struct process process = context_process(cli, context_python(cli));

    e->driver = text_copy(cli->arena, driver_version(cli->machine, &process));
    e->rule_errors = machine_config(cli->machine)->errors.n;
    return e;
}

const char *examination_word(enum severity severity)
{
    static const char *const words[] = {"broken", "warning", "rescued", "optional"};

    return words[severity];
}

const char *examination_status(const struct examination *examination)
{
    for (enum severity severity = 0; severity < SEVERITY_OPTIONAL; severity++)
        if (examination->findings.counts[severity])
            return examination_word(severity);
    return "fine";
}

int examination_exit_status(struct cli *cli, const struct examination *examination)
{
    if (cli->options & OPTION_STRICT)
        return streq(examination_status(examination), "fine") && !examination->rule_errors
                   ? EXIT_FINE
                   : EXIT_BROKEN;
    return examination->findings.counts[SEVERITY_BROKEN] ? EXIT_BROKEN : EXIT_FINE;
}
