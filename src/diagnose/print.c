#include "diagnose/diagnose.h"

#include <stdlib.h>

enum {
    LABEL_WIDTH = 10,
    CHAINS_SHOWN = 2,
    NAMES_SHOWN = 3,
    RESCUES_TRACED = 4,
};

static const enum colour colours[SEVERITY_NONE + 1] = {
    [SEVERITY_BROKEN] = COLOUR_RED,   [SEVERITY_WARNING] = COLOUR_YELLOW,
    [SEVERITY_RESCUED] = COLOUR_CYAN, [SEVERITY_OPTIONAL] = COLOUR_DIM,
    [SEVERITY_NONE] = COLOUR_GREEN,
};

static int compare_groups(const void *a, const void *b)
{
    const struct group *x = *(void *const *)a, *y = *(void *const *)b;

    if (x->severity != y->severity)
        return x->severity > y->severity ? -1 : 1;

    int order = strcmp(x->package->name, y->package->name);

    return order ? order : strcmp(x->package->info, y->package->info);
}

/* The packages that use CUDA or have something wrong, the worst last. */
static struct vec listed_groups(struct cli *cli, const struct findings *findings)
{
    struct vec groups = {0};

    vec_each(const struct group, group, &findings->groups)
        if (group->package && !group->nvidias && !group->moot &&
            (group->uses_cuda || group->message))
            vec_push(cli->arena, &groups, group);
    if (groups.n)
        qsort(groups.at, groups.n, sizeof(*groups.at), compare_groups);
    return groups;
}

static const char *group_status(const struct group *group)
{
    return group->message ? examination_word(group->severity) : "ok";
}

static const char *group_message(struct cli *cli, const struct group *group)
{
    struct arena *arena = cli->arena;
    struct vec names = group->causes;

    if (names.n <= 1)
        return group->message;
    if (group->missing < names.n)
        return text_format(arena, "%s, and %zu more", group->message, names.n - 1);

    size_t count = names.n;

    names.n = count > NAMES_SHOWN ? NAMES_SHOWN - 1 : count - 1;
    return text_format(arena, "%s and %s are missing", text_join(arena, &names, ", "),
                       count > NAMES_SHOWN ? text_format(arena, "%zu more", count - names.n)
                                           : (char *)names.at[names.n]);
}

/* The same without the start of paths in the package's own environment. */
static const char *short_message(struct cli *cli, const struct group *group)
{
    return text_replace(cli->arena, group_message(cli, group),
                        path_join(cli->arena, group->package->root, ""), "");
}

static unsigned group_cuda_major(const struct group *group)
{
    return group->cuda_major ? group->cuda_major : group->declared;
}

static const char *group_title(struct cli *cli, const struct group *group)
{
    return text_format(cli->arena, "%s %s", group->package->name, group->package->version);
}

/* Returns whether there are any. */
static bool print_packages(struct cli *cli, const struct findings *findings)
{
    struct vec groups = listed_groups(cli, findings);
    size_t width = 0;

    vec_each(const struct group, group, &groups)
        if (strlen(group_title(cli, group)) > width)
            width = strlen(group_title(cli, group));
    vec_each(const struct group, group, &groups) {
        unsigned cuda_major = group_cuda_major(group);

        printf("%-*s  %-7s  ", (int)width, text_printable(cli->arena, group_title(cli, group)),
               cuda_major ? text_format(cli->arena, "CUDA %u", cuda_major) : "");
        output_line(cli, colours[group->severity], group->message ? LABEL_WIDTH - 1 : 0,
                    group_status(group), group->message ? short_message(cli, group) : "");
    }
    return groups.n;
}

/* A path as short as it can be while it is clear which scanned directory holds it. */
static const char *shortened(struct cli *cli, const struct files *files, const char *path)
{
    const char *site = environment_site_of(cli->arena, path);

    if (files->roots.n > 1 && *cli->arguments)
        return path;
    if (site && (files->sites.n <= 1 || !*cli->arguments))
        return path_below(path, site);
    vec_each(const char, dir, &files->roots)
        if (path_below(path, fs_absolute(cli->arena, dir)))
            return path_below(path, fs_absolute(cli->arena, dir));
    return path;
}

static void print_finding(struct cli *cli, const struct examination *e,
                          const struct finding *finding)
{
    /* Many rescues would push the problems off the screen. */
    bool brief = finding->severity == SEVERITY_RESCUED &&
                 e->findings.counts[SEVERITY_RESCUED] > RESCUES_TRACED &&
                 !(cli->options & OPTION_ALL);
    size_t total = brief ? 0 : finding->chains.n;
    size_t shown = cli->options & OPTION_ALL || total <= CHAINS_SHOWN + 1 ? total : CHAINS_SHOWN;

    output_line(cli, colours[finding->severity], LABEL_WIDTH, examination_word(finding->severity),
                finding->cause.text);
    for (size_t i = 0; i < shown; i++) {
        const struct chain *chain = finding->chains.at[i];
        const char *text = shortened(cli, &e->files, chain->paths.at[0]);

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

/* What was judged by. */
static void print_heading(struct cli *cli, const struct examination *e)
{
    struct arena *arena = cli->arena;
    struct vec clauses = {0}, gpus = hardware_gpu_names(cli);

    if (e->python)
        vec_push(arena, &clauses, e->python);
    vec_push(arena, &clauses,
             gpus.n ? text_format(arena, "GPU %s%s", text_join(arena, &gpus, ", "),
                                  cli->gpu ? " (assumed)" : "")
                    : "no GPU seen");
    vec_push(arena, &clauses,
             e->driver
                 ? text_format(arena, "driver %s%s", e->driver, cli->driver ? " (assumed)" : "")
                 : "driver unknown, or none");
    output_line(cli, COLOUR_BOLD, 0, text_join(arena, &clauses, "; "), "");
    putchar('\n');
}

static void print_summary(struct cli *cli, const struct examination *e)
{
    const size_t *counts = e->findings.counts, files = e->file_count;
    static const char *const verdicts[] = {
        [SEVERITY_BROKEN] = "something is broken",
        [SEVERITY_WARNING] = "see the warnings",
        [SEVERITY_RESCUED] = "all load, some only with cudashim",
        [SEVERITY_NONE] = "all load as they are",
    };
    const char *verdict = verdicts[examination_worst(e)];

    if (e->without_cuda && examination_worst(e) == SEVERITY_NONE)
        verdict = "none uses CUDA";
    vec_each(const struct used_alias, alias, &e->findings.aliases)
        output_line(cli, COLOUR_BOLD, LABEL_WIDTH, "alias",
                    text_format(cli->arena, "%s stands for %s", alias->path, alias->target));
    if (!*cli->arguments && (cli->options & OPTION_ALL))
        vec_each(const char, path, &e->files.roots)
            output_line(cli, COLOUR_BOLD, LABEL_WIDTH, "checked", path);
    output_line(cli, counts[SEVERITY_BROKEN] ? COLOUR_RED : COLOUR_GREEN, LABEL_WIDTH, "result",
                files || counts[SEVERITY_BROKEN] ? text_format(cli->arena, "%zu file%s: %s", files,
                                                               files == 1 ? "" : "s", verdict)
                                                 : "no executables or shared objects to check");
}

void print_commands(struct cli *cli, const struct vec *lines)
{
    if (!lines->n)
        return;
    putchar('\n');
    output_line(cli, COLOUR_BOLD, 0, "To fix:", "");
    vec_each(const char, line, lines)
        output_line(cli, COLOUR_PLAIN, 2, "", line);
}

void print_text(struct cli *cli, const struct examination *e)
{
    const struct findings *findings = &e->findings;
    struct vec commands = advice_lines(cli, &findings->remedies, cli->arguments);
    bool all = cli->options & OPTION_ALL;

    struct vec shown = {0};

    /* A package's line stands for its findings. */
    vec_each(const struct finding, finding, &findings->list)
        if (all || (finding->outside_packages && finding->severity != SEVERITY_OPTIONAL))
            vec_push(cli->arena, &shown, finding);
    print_heading(cli, e);

    bool has_packages = print_packages(cli, findings);

    if (has_packages && (shown.n || all))
        putchar('\n');
    vec_each(const struct finding, finding, &shown)
        print_finding(cli, e, finding);
    if (all || !has_packages) {
        if (shown.n)
            putchar('\n');
        print_summary(cli, e);
    }
    print_commands(cli, &commands);
}

static json_t *finding_json(struct cli *cli, const struct finding *finding)
{
    static const char *const kinds[] = {
        [CAUSE_MISSING] = "missing",   [CAUSE_UNLOADABLE] = "unloadable",
        [CAUSE_SYMBOLS] = "symbols",   [CAUSE_MIN_VERSION] = "min-version",
        [CAUSE_LIMIT] = "limit",       [CAUSE_STUB] = "stub",
        [CAUSE_DRIVER] = "driver",     [CAUSE_SHADOWED] = "shadowed",
        [CAUSE_SIBLINGS] = "siblings", [CAUSE_CONFLICT] = "conflict",
        [CAUSE_FRAMEWORK] = "host",    [CAUSE_ALIAS] = "alias",
        [CAUSE_LINKER] = "linker",     [CAUSE_OVERWRITTEN] = "overwritten",
        [CAUSE_REMAP] = "remap",       [CAUSE_GPU] = "gpu",
    };
    const struct cause *cause = &finding->cause;
    json_t *chains = json_array();

    vec_each(const struct chain, chain, &finding->chains)
        json_array_append_new(chains,
                              json_pack("{s:o, s:b}", "chain", output_strings(cli, &chain->paths),
                                        "opened_later", chain->later));
    return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o}", "severity",
                     examination_word(finding->severity), "kind", kinds[cause->kind], "name",
                     output_string(cli, cause->name), "path", output_string(cli, cause->path),
                     "message", output_string(cli, cause->text), "needed_by", chains);
}

static json_t *group_json(struct cli *cli, const struct group *group)
{
    unsigned cuda_major = group_cuda_major(group);

    return json_pack("{s:o, s:o, s:o, s:s, s:o, s:o}", "name",
                     output_string(cli, group->package->name), "version",
                     output_string(cli, group->package->version), "cuda",
                     cuda_major ? json_integer(cuda_major) : json_null(), "status",
                     group_status(group), "message", output_string(cli, group_message(cli, group)),
                     "path", output_string(cli, group->package->root));
}

json_t *print_json(struct cli *cli, const struct examination *e)
{
    json_t *findings = json_array(), *packages = json_array(), *aliases = json_array();
    struct vec groups = listed_groups(cli, &e->findings);
    struct vec commands = advice_lines(cli, &e->findings.remedies, cli->arguments);

    vec_each(const struct finding, finding, &e->findings.list)
        json_array_append_new(findings, finding_json(cli, finding));
    vec_each(const struct group, group, &groups)
        json_array_append_new(packages, group_json(cli, group));
    vec_each(const struct used_alias, alias, &e->findings.aliases)
        json_array_append_new(aliases,
                              json_pack("{s:o, s:o, s:o}", "name", output_string(cli, alias->name),
                                        "path", output_string(cli, alias->path), "target",
                                        output_string(cli, alias->target)));

    struct vec gpus = hardware_gpu_names(cli);

    return json_pack("{s:s, s:o, s:I, s:o, s:o, s:o, s:o, s:o, s:o}", "status",
                     examination_word(examination_worst(e)), "paths",
                     output_strings(cli, &e->files.roots), "files", (json_int_t)e->file_count,
                     "driver", output_string(cli, e->driver), "gpus", output_strings(cli, &gpus),
                     "packages", packages, "findings", findings, "aliases", aliases, "fix",
                     output_strings(cli, &commands));
}
