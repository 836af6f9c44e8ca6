#include "cmd/cmd.h"

enum {
    LABEL_WIDTH = 10
};

struct explanation {
    const char *name;
    struct findings findings;
    const struct plan *plan; /* the preload's, which leaves a load that works alone */
    enum outcome outcome;
    struct vec verdicts, messages, commands;
};

static const char *const outcome_words[] = {
    [OUTCOME_FINE] = "fine", [OUTCOME_RESCUED] = "rescued", [OUTCOME_BROKEN] = "broken"};

static bool is_judged(const struct explanation *e, const struct object *object)
{
    vec_each(const struct verdict, verdict, &e->verdicts)
        if (verdict->candidate->elf == object->elf)
            return true;
    return false;
}

static void add_verdict(struct cli *cli, struct explanation *e, const struct object *object,
                        const char *place, const char *reason)
{
    vec_push(cli->arena, &e->verdicts,
             arena_make(cli->arena, struct verdict, e->name, object, place, reason));
}

/* The planner stops at the first copy that passes; the user wants to hear of the others too. */
static void collect_verdicts(struct cli *cli, struct explanation *e)
{
    const struct situation *s = e->plan->situation;
    const struct edge *root = e->plan->root;
    struct copies copies = {
        .machine = cli->machine,
        .process = s->process,
        .query = {.name = catalog_name(cli->machine, e->name),
                  .any_version = true,
                  .caller = s->request->caller ? s->request->caller->path : NULL,
                  .caller_dirs = &s->request->dirs},
    };

    if (root->to && !root->remap)
        add_verdict(cli, e, root->to->object, "found by the loader", NULL);
    vec_each(const struct verdict, verdict, &e->plan->verdicts)
        if (streq(verdict->name, e->name) && !(verdict->reason && is_judged(e, verdict->candidate)))
            vec_push(cli->arena, &e->verdicts, verdict);
    for (const struct copy *copy; (copy = copies_next(&copies));) {
        const char *reason = judge_candidate(cli->machine, s->process, copy);

        if (!reason)
            reason = root->to ? "another comes first" : "not tried";
        if (!is_judged(e, copy->object))
            add_verdict(cli, e, copy->object, places_tier_name(copy->tier), reason);
    }
}

static void visit(void *context, const struct subject *subject)
{
    struct explanation *e = context;
    const struct situation *s = subject->plan->situation;
    struct request request = *s->request;

    observe_subject(&e->findings, subject);
    request.strictness = FIX_FAILURES;
    if (!e->plan)
        e->plan = plan_make(s->machine, s->process, &request);
}

static void conclude(struct cli *cli, struct explanation *e)
{
    struct arena *arena = cli->arena;
    const struct plan *plan = e->plan;
    const size_t *counts = e->findings.counts;

    if (counts[SEVERITY_BROKEN] || plan->outcome == OUTCOME_BROKEN)
        e->outcome = OUTCOME_BROKEN;
    else if (counts[SEVERITY_RESCUED] || plan->remaps.n)
        e->outcome = OUTCOME_RESCUED;
    if (plan->outcome == OUTCOME_FINE && plan->root->to)
        vec_push(arena, &e->messages,
                 text_format(arena, "%s loads by itself, from %s", e->name,
                             plan->root->to->object->path));
    if (plan->outcome == OUTCOME_RESCUED)
        vec_each(const struct remap, remap, &plan->remaps)
            vec_push(arena, &e->messages, report_remap(arena, remap, remap->caller));
    vec_each(const struct finding, finding, &e->findings.list) {
        const char *text = finding->cause.text;

        if (finding->severity == SEVERITY_RESCUED && plan->outcome == OUTCOME_FINE)
            vec_push(arena, &e->messages, text_format(arena, "later, or under run: %s", text));
        else if (finding->severity == SEVERITY_BROKEN || finding->severity == SEVERITY_WARNING)
            vec_push(arena, &e->messages, text);
    }
    if (!catalog_name(cli->machine, e->name)->library && !plan->root->to && !plan->verdicts.n)
        vec_push(arena, &e->messages,
                 "it is not a CUDA library that cudashim knows, so only a rule can rescue it");
    e->commands = advice_lines(cli, &e->findings.remedies, (char *[]){(char *)e->name, NULL});
}

static void print_explanation(struct cli *cli, const struct explanation *e)
{
    enum colour colour = e->outcome == OUTCOME_BROKEN ? COLOUR_RED : COLOUR_GREEN;

    vec_each(const struct verdict, verdict, &e->verdicts) {
        output_line(cli, verdict->reason ? COLOUR_YELLOW : COLOUR_GREEN, LABEL_WIDTH,
                    verdict->reason ? "lost" : "won",
                    text_format(cli->arena, "%s (%s)", verdict->candidate->path, verdict->place));
        if (verdict->reason)
            output_line(cli, COLOUR_PLAIN, LABEL_WIDTH, "",
                        text_format(cli->arena, "└─ %s", verdict->reason));
    }
    if (e->verdicts.n)
        putchar('\n');
    for (size_t i = 0; i < e->messages.n; i++)
        output_line(cli, colour, LABEL_WIDTH, i ? "" : outcome_words[e->outcome],
                    e->messages.at[i]);
    print_commands(cli, &e->commands);
}

static void print_explanation_json(struct cli *cli, const struct explanation *e)
{
    const char *path = e->plan->outcome == OUTCOME_BROKEN || !e->plan->root->to
                           ? NULL
                           : e->plan->root->to->object->path;
    json_t *candidates = json_array();

    vec_each(const struct verdict, verdict, &e->verdicts)
        json_array_append_new(candidates,
                              json_pack("{s:o, s:s, s:b, s:o}", "path",
                                        output_string(cli, verdict->candidate->path), "place",
                                        verdict->place, "won", !verdict->reason, "reason",
                                        output_string(cli, verdict->reason)));
    output_json(cli,
                json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "name", output_string(cli, e->name),
                          "status", outcome_words[e->outcome], "path", output_string(cli, path),
                          "candidates", candidates, "messages", output_strings(cli, &e->messages),
                          "fix", output_string(cli, text_join(cli->arena, &e->commands, "\n"))));
}

static int explain(struct cli *cli)
{
    struct explanation e = {pasted_name(cli, cli->arguments[0]), .findings.cli = cli};
    struct files files = {0};

    if (cli->caller && !files_open(cli, cli->caller))
        return EXIT_USAGE;
    /* Such a message is about the driver, the GPU or the choice of packages. */
    if (!e.name) {
        cli->arguments++;
        return command_check.run(cli);
    }
    if (!*e.name) {
        output_error(cli, "the name is empty");
        return EXIT_USAGE;
    }
    hardware_settle(cli);

    const char *path = fs_absolute(cli->arena, e.name);

    /* A file is judged as `check` judges it; anything else as a call of dlopen. */
    if (!cli->caller && strchr(e.name, '/') && machine_valid_object(cli->machine, path))
        vec_push(cli->arena, &files.named, path);
    else
        vec_push(cli->arena, &files.sonames, e.name);
    output_rule_errors(cli);
    scan_run(cli, &files, visit, &e);
    findings_conclude(&e.findings);
    collect_verdicts(cli, &e);
    conclude(cli, &e);
    (cli->options & OPTION_JSON ? print_explanation_json : print_explanation)(cli, &e);
    return e.outcome == OUTCOME_BROKEN ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_explain = {
    .name = "explain",
    .usage = "[--for FILE] [--json] NAME | \"ERROR MESSAGE\"",
    .summary = "Show each candidate for a name, and why it won or lost",
    .help = "  --for FILE  as if FILE called dlopen (default: the active Python interpreter)\n"
            "  --json      report for programs\n\n"
            "Examples:\n"
            "  cudashim explain libcublas.so.11\n"
            "  cudashim explain --for ./libplugin.so libcudnn.so\n"
            "  cudashim explain \"ImportError: libcublas.so.12: cannot open shared object file\"\n",
    .options = OPTION_FOR | OPTION_JSON,
    .fewest = 1,
    .most = 1,
    .run = explain,
};
