#include "base/text.h"
#include "cli/check/files.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/pasted.h"
#include "plan/report.h"
#include "plan/wording.h"
#include "search/flaw.h"

enum {
    LABEL_WIDTH = 10
};

struct explanation {
    const char *name;
    const struct plan *plan;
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
        .query = {.name = catalog_name(&cli->machine->catalog, e->name),
                  .any_version = true,
                  .asker = s->request->caller ? s->request->caller->path : NULL,
                  .asker_dirs = &s->request->dirs},
    };

    if (root->to && !root->step)
        add_verdict(cli, e, root->to->object, "found by the loader", NULL);
    vec_each(const struct verdict, verdict, &e->plan->verdicts)
        if (streq(verdict->name, e->name) && !(verdict->reason && is_judged(e, verdict->candidate)))
            vec_push(cli->arena, &e->verdicts, verdict);
    for (const struct copy *copy; (copy = copies_next(&copies));) {
        const char *flaw = flaw_find(cli->machine, s->process, copy);

        if (!is_judged(e, copy->object))
            add_verdict(cli, e, copy->object, places_tier_name(copy->tier),
                        flaw       ? flaw
                        : root->to ? "another comes first"
                                   : "not tried");
    }
}

static void add_message(struct cli *cli, struct explanation *e, const char *text)
{
    vec_push(cli->arena, &e->messages, text);
}

/* What is wrong with a load that succeeds. The preload leaves that alone, so it is no remap. */
static void add_wrong_copies(struct cli *cli, struct explanation *e, struct vec *remedies)
{
    const struct situation *s = e->plan->situation;
    struct request request = *s->request;

    request.strictness = MEND_WRONG_COPIES;

    const struct plan *strict = plan_make(cli->machine, s->process, &request);
    struct vec troubles = {0};

    vec_extend(cli->arena, &troubles, &strict->refusals);
    vec_extend(cli->arena, &troubles, &strict->cautions);
    vec_each(const struct step, step, &strict->steps) {
        if (!step->problem.loads)
            continue;
        vec_push(cli->arena, &troubles,
                 arena_make(cli->arena, struct refusal, .problem = step->problem));
        vec_push(cli->arena, remedies, arena_make(cli->arena, struct remedy, REMEDY_RUN));
    }
    vec_each(const struct refusal, trouble, &troubles) {
        enum problem_kind kind = trouble->problem.kind;

        add_message(cli, e, report_refusal(strict, trouble));
        if (kind == PROBLEM_WRONG_FILE || vec_holds(&strict->refusals, trouble))
            e->outcome = OUTCOME_BROKEN;
        if (kind != PROBLEM_ALIAS || !vec_holds(&strict->cautions, trouble))
            remedy_add_for_refusal(strict, trouble, remedies);
    }

    const char *objection =
        flaw_too_new(cli->machine, s->process, e->plan->root->to->object, SOME_GPU);

    if (objection) {
        add_message(cli, e, objection);
        e->outcome = OUTCOME_BROKEN;
    }
}

static void conclude(struct cli *cli, struct explanation *e)
{
    const struct plan *plan = e->plan;
    struct vec remedies = remedy_list(plan);

    e->outcome = plan->outcome;
    vec_each(const struct refusal, refusal, &plan->refusals)
        add_message(cli, e, report_refusal(plan, refusal));
    if (plan->outcome == OUTCOME_RESCUED) {
        vec_each(const struct step, step, &plan->steps)
            add_message(cli, e, report_step(cli->arena, step, step->asker));
    } else if (plan->outcome == OUTCOME_FINE) {
        add_message(cli, e,
                    text_format(cli->arena, "%s loads by itself, from %s", e->name,
                                plan->root->to->object->path));
        add_wrong_copies(cli, e, &remedies);
    } else if (!catalog_name(&cli->machine->catalog, e->name)->library && !plan->root->to &&
               !plan->verdicts.n) {
        add_message(cli, e,
                    "it is not a CUDA library that cudashim knows, so only a rule can rescue it");
    }
    e->commands = wording_commands(cli->arena, &remedies, context_command_word(cli));
}

static void print_text(struct cli *cli, const struct explanation *e)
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
    if (e->commands.n) {
        putchar('\n');
        output_line(cli, COLOUR_BOLD, 0, "To fix:", "");
    }
    vec_each(const char, command, &e->commands)
        output_line(cli, COLOUR_PLAIN, 2, "", command);
}

static void print_json(struct cli *cli, const struct explanation *e)
{
    const char *path = e->plan->outcome == OUTCOME_BROKEN ? NULL : e->plan->root->to->object->path;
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

/* The process in which `caller`, which may be NULL, is running. */
static struct process process_of(struct cli *cli, const struct object *caller)
{
    struct process process =
        context_process(cli, !caller                   ? context_python(cli)
                             : caller->elf->executable ? caller->path
                                                       : context_importer(cli, caller->path));

    if (caller) {
        struct request request = context_load(&process, caller);

        request.strictness = MEND_FAILURES;
        context_add_loaded(cli, &process, plan_make(cli->machine, &process, &request));
        process.fully_known = caller->elf->executable;
    }
    return process;
}

static int explain(struct cli *cli)
{
    struct object *caller = cli->caller ? files_open(cli, cli->caller) : NULL;
    struct explanation e = {.name = pasted_name(cli, cli->arguments[0])};

    if (cli->caller && !caller)
        return EXIT_USAGE;
    if (!e.name || !*e.name) {
        output_error(cli, e.name ? "the name is empty" : "the message names no library");
        return EXIT_USAGE;
    }

    struct process process = process_of(cli, caller);
    struct request request = context_open(cli, &process, e.name, caller);

    output_rule_errors(cli);
    request.strictness = MEND_FAILURES;
    e.plan = plan_make(cli->machine, &process, &request);
    collect_verdicts(cli, &e);
    conclude(cli, &e);
    (cli->options & OPTION_JSON ? print_json : print_text)(cli, &e);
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
