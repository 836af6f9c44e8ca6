#include <stdlib.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/findings.h"
#include "cli/output.h"
#include "plan/advice.h"
#include "plan/report.h"
#include "search/driver.h"
#include "search/environment.h"

enum {
    LABEL_WIDTH = 10,
    CHAINS_SHOWN = 2,
    NAMES_SHOWN = 6,
    RESCUES_TRACED = 4,
};

static const struct {
    const char *name;
    enum colour colour;
} severities[SEVERITY_COUNT] = {
    [SEVERITY_BROKEN] = {"broken", COLOUR_RED},
    [SEVERITY_WARNING] = {"warning", COLOUR_YELLOW},
    [SEVERITY_RESCUED] = {"rescued", COLOUR_CYAN},
    [SEVERITY_OPTIONAL] = {"optional", COLOUR_DIM},
};

struct report {
    struct survey survey;
    struct findings findings;
    struct vec paths, fix;
    const char *driver;
    size_t counts[SEVERITY_COUNT];
};

/* The active interpreter's packages, and the programs of an active conda environment. */
static struct vec environment_paths(struct cli *cli)
{
    const struct snapshot *snapshot = context_for_name(cli, "", NULL);
    struct python python = environment_python(cli->machine, snapshot);
    const char *name = environment_python_name(snapshot), *home = environment_dir("HOME");
    const char *conda = environment_dir("CONDA_PREFIX");
    struct vec dirs = text_split(cli->arena, getenv("PYTHONPATH"), ":"), paths = {0};

    if (python.interpreter)
        environment_sites(cli->machine, python.prefix, name, python.settings, &dirs);
    if (python.interpreter && home && environment_is_open(&python))
        environment_sites(cli->machine, path_join(cli->arena, home, ".local"), name, false, &dirs);
    if (conda)
        vec_push(cli->arena, &dirs, path_join(cli->arena, conda, "bin"));
    vec_each(const char, dir, &dirs) {
        bool repeated = false;

        vec_each(const char, earlier, &paths)
            repeated |= fs_same(cli->arena, earlier, dir);
        if (!repeated && *dir == '/' && fs_list(&cli->machine->fs, dir)->n)
            vec_push(cli->arena, &paths, dir);
    }
    return paths;
}

static void compose_fix(struct cli *cli, struct report *report)
{
    struct arena *arena = cli->arena;
    const struct findings *findings = &report->findings;
    const char *shim = findings->wants_preload ? context_shim(cli) : NULL,
               *preload = getenv("LD_PRELOAD");
    const char *install =
        findings->refusals.n ? advice_command(cli->machine, findings->snapshot, &findings->refusals)
                             : NULL;

    if (install)
        vec_push(arena, &report->fix, install);
    vec_each(struct refusal, refusal, &findings->refusals)
        if (refusal->rule && !advice_command(cli->machine, findings->snapshot,
                                             &(struct vec){(void **)&refusal, 1, 1}))
            vec_add(arena, &report->fix,
                    report_rule_command(arena, refusal->name, "use", refusal->rule));
    vec_extend(arena, &report->fix, &findings->commands);
    if (findings->wants_preload && !(preload && strstr(preload, "libcudashim.so")))
        vec_push(arena, &report->fix,
                 text_format(arena, "export LD_PRELOAD=%s%s",
                             text_quote(arena, shim ? shim : "libcudashim.so"),
                             preload && *preload ? "\":$LD_PRELOAD\"" : ""));
    if (findings->programs.n)
        vec_push(arena, &report->fix,
                 text_format(arena, "cudashim run -- %s",
                             findings->programs.n == 1 ? (const char *)findings->programs.at[0]
                                                       : "COMMAND"));
}

/* A path below the scanned directory that holds it. */
static const char *shortened(struct cli *cli, const struct report *report, const char *path)
{
    const char *site = environment_site_of(cli->arena, path);

    if (site)
        return path + strlen(site) + 1;
    vec_each(const char, dir, &report->paths) {
        const char *rest =
            text_after(path, path_join(cli->arena, fs_absolute(cli->arena, dir), ""));

        if (rest)
            return rest;
    }
    return path;
}

static void print_finding(struct cli *cli, const struct report *report,
                          const struct finding *finding)
{
    /* Many rescues would push the problems off the screen. */
    bool brief = finding->severity == SEVERITY_RESCUED &&
                 report->counts[SEVERITY_RESCUED] > RESCUES_TRACED && !(cli->options & OPTION_ALL);
    size_t total = brief ? 0 : finding->chains.n;
    size_t shown = cli->options & OPTION_ALL || total <= CHAINS_SHOWN + 1 ? total : CHAINS_SHOWN;

    output_line(cli, severities[finding->severity].colour, LABEL_WIDTH,
                severities[finding->severity].name, finding->text);
    for (size_t i = 0; i < shown; i++) {
        const struct chain *chain = finding->chains.at[i];
        const char *text = shortened(cli, report, chain->paths.at[0]);

        for (size_t link = 1; link < chain->paths.n; link++)
            text =
                text_format(cli->arena, "%s, through %s", text, path_base(chain->paths.at[link]));
        output_line(cli, COLOUR_PLAIN, LABEL_WIDTH, "",
                    text_format(cli->arena, "%s %s by %s", i + 1 < total ? "├─" : "└─",
                                chain->later ? "opened later" : "needed", text));
    }
    if (shown < total)
        output_line(cli, COLOUR_PLAIN, LABEL_WIDTH, "",
                    text_format(cli->arena, "└─ and %zu more", total - shown));
}

static void print_optional(struct cli *cli, const struct report *report)
{
    struct vec names = {0};

    vec_each(const struct finding, finding, &report->findings.list)
        if (finding->severity == SEVERITY_OPTIONAL)
            vec_add(cli->arena, &names, finding->name);

    size_t total = names.n;

    names.n = total < NAMES_SHOWN ? total : NAMES_SHOWN;
    output_line(cli, COLOUR_DIM, LABEL_WIDTH, "optional",
                text_format(cli->arena,
                            "absent, and wanted only by optional parts: %s%s (--all shows which)",
                            text_join(cli->arena, &names, ", "), total > names.n ? ", ..." : ""));
}

static void print_text(struct cli *cli, const struct report *report)
{
    const size_t *counts = report->counts;
    size_t files = report->survey.file_count;

    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
        if (severity == SEVERITY_OPTIONAL && counts[severity] && !(cli->options & OPTION_ALL))
            print_optional(cli, report);
        else
            vec_each(const struct finding, finding, &report->findings.list)
                if (finding->severity == severity)
                    print_finding(cli, report, finding);
    }
    if (report->findings.list.n)
        putchar('\n');
    if (!*cli->arguments)
        vec_each(const char, path, &report->paths)
            output_line(cli, COLOUR_BOLD, LABEL_WIDTH, "checked", path);
    output_line(cli, COLOUR_BOLD, LABEL_WIDTH, "driver",
                report->driver ? report->driver : "version unknown, or none");

    const char *verdict = counts[SEVERITY_BROKEN]    ? "something cannot be rescued"
                          : counts[SEVERITY_WARNING] ? "all load, but see the warnings"
                          : counts[SEVERITY_RESCUED] ? "all load, some only with cudashim"
                                                     : "all load as they are";

    output_line(
        cli, counts[SEVERITY_BROKEN] ? COLOUR_RED : COLOUR_GREEN, LABEL_WIDTH, "result",
        files ? text_format(cli->arena, "%zu file%s: %s", files, files == 1 ? "" : "s", verdict)
              : "no executables or shared objects to check");
    if (report->fix.n) {
        putchar('\n');
        output_line(cli, COLOUR_BOLD, 0, "To fix:", "");
    }
    vec_each(const char, command, &report->fix)
        output_line(cli, COLOUR_PLAIN, 2, "", command);
}

static const char *status_word(const struct report *report)
{
    for (enum severity severity = 0; severity < SEVERITY_OPTIONAL; severity++)
        if (report->counts[severity])
            return severities[severity].name;
    return "fine";
}

static json_t *finding_json(struct cli *cli, const struct finding *finding)
{
    json_t *chains = json_array();

    vec_each(const struct chain, chain, &finding->chains)
        json_array_append_new(chains,
                              json_pack("{s:o, s:b}", "chain", output_strings(cli, &chain->paths),
                                        "opened_later", chain->later));
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "severity",
                     severities[finding->severity].name, "kind", finding->kind, "name",
                     output_string(cli, finding->name), "path", output_string(cli, finding->path),
                     "message", output_string(cli, finding->text), "needed_by", chains);
}

static void print_json(struct cli *cli, const struct report *report)
{
    json_t *findings = json_array();

    for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
        vec_each(const struct finding, finding, &report->findings.list)
            if (finding->severity == severity)
                json_array_append_new(findings, finding_json(cli, finding));
    output_json(cli, json_pack("{s:s, s:o, s:I, s:o, s:o, s:o}", "status", status_word(report),
                               "paths", output_strings(cli, &report->paths), "files",
                               (json_int_t)report->survey.file_count, "driver",
                               output_string(cli, report->driver), "findings", findings, "fix",
                               output_strings(cli, &report->fix)));
}

static int check(struct cli *cli)
{
    struct report report = {.findings.cli = cli};
    bool usable = true;

    for (char **path = cli->arguments; *path; path++)
        vec_push(cli->arena, &report.paths, *path);
    if (!report.paths.n)
        report.paths = environment_paths(cli);
    vec_each(const char, path, &report.paths)
        usable &= survey_add(cli, &report.survey, path);
    if (!usable)
        return EXIT_USAGE;

    output_rule_errors(cli);
    survey_plan(cli, &report.survey);
    if (!*cli->arguments)
        findings_from_driver(&report.findings);
    findings_from_plans(&report.findings, &report.survey);
    vec_each(const struct subject, subject, &report.survey.subjects)
        findings_from_audit(&report.findings, subject);
    vec_each(const struct finding, finding, &report.findings.list)
        report.counts[finding->severity]++;
    report.driver = driver_version(cli->machine, context_for_name(cli, "", NULL));
    compose_fix(cli, &report);

    (cli->options & OPTION_JSON ? print_json : print_text)(cli, &report);
    if (cli->options & OPTION_STRICT)
        return streq(status_word(&report), "fine") ? EXIT_FINE : EXIT_BROKEN;
    return report.counts[SEVERITY_BROKEN] ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_check = {
    .name = "check",
    .usage = "[--all] [--strict] [--json] [PATH...]",
    .summary = "Say what loads, what is rescued, what stays broken, and how to mend it",
    .help =
        "A PATH is an executable, a shared object, a directory or a command. Without one, checks\n"
        "the active Python or conda environment and the driver. Runs none of it.\n\n"
        "  --all     show optional modules, and every file affected\n"
        "  --strict  exit with 1 unless everything is fine without cudashim\n"
        "  --json    report for programs\n\n"
        "Examples:\n"
        "  cudashim check\n"
        "  cudashim check .venv ./llama-server\n",
    .options = OPTION_ALL | OPTION_STRICT | OPTION_JSON,
    .most = -1,
    .run = check,
};
