#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "cli/survey.h"
#include "plan/advice.h"
#include "plan/closure.h"
#include "plan/report.h"
#include "search/flaw.h"

enum {
    LABEL_WIDTH = 10
};

struct explanation {
    const char *name;
    const struct plan *plan;
    const char *status;
    struct vec verdicts, outcome;
    const char *fix;
};

static bool is_judged(const struct explanation *e, const struct object *object)
{
    vec_each(const struct verdict, verdict, &e->verdicts)
        if (verdict->candidate->elf == object->elf)
            return true;
    return false;
}

static void add_verdict(struct cli *cli, struct explanation *e, struct verdict verdict)
{
    vec_push(cli->arena, &e->verdicts,
             memcpy(arena_new(cli->arena, struct verdict), &verdict, sizeof(verdict)));
}

/* The planner stops at the first copy that passes; the user wants to hear of the others too. */
static void collect_verdicts(struct cli *cli, const struct snapshot *snapshot,
                             struct explanation *e)
{
    const struct edge *request = e->plan->closure->edges.at[0];
    struct copies copies = {
        .machine = cli->machine,
        .snapshot = snapshot,
        .query = {.name = catalog_name(&cli->machine->catalog, e->name),
                  .any_version = true,
                  .needer = snapshot->caller,
                  .needer_dirs = &snapshot->dirs.request},
    };

    if (request->to && !request->step)
        add_verdict(cli, e,
                    (struct verdict){e->name, request->to->object, "found by the loader", NULL});
    vec_each(const struct verdict, verdict, &e->plan->verdicts)
        if (streq(verdict->name, e->name) &&
            (!verdict->reason || !is_judged(e, verdict->candidate)))
            add_verdict(cli, e, *verdict);
    for (const struct copy *copy; (copy = copies_next(&copies));) {
        const char *flaw = flaw_find(cli->machine, snapshot, copy);

        if (!is_judged(e, copy->object))
            add_verdict(cli, e,
                        (struct verdict){e->name, copy->object, places_tier_name(copy->tier),
                                         flaw          ? flaw
                                         : request->to ? "another comes first"
                                                       : "not tried"});
    }
}

static void conclude(struct cli *cli, const struct snapshot *snapshot, struct explanation *e)
{
    struct arena *arena = cli->arena;
    const struct plan *plan = e->plan;
    const struct edge *request = plan->closure->edges.at[0];

    e->status = plan->refusals.n ? "broken" : plan->steps.n ? "rescued" : "fine";
    if (plan->refusals.n) {
        vec_each(const struct refusal, refusal, &plan->refusals) {
            vec_push(arena, &e->outcome, report_refusal(arena, refusal));
            if (refusal->rule)
                e->fix = report_rule_command(arena, refusal->name, "use", refusal->rule);
        }

        const char *install = advice_command(cli->machine, snapshot, &plan->refusals);

        e->fix = install ? install : e->fix;
        if (!catalog_name(&cli->machine->catalog, e->name)->library && !request->to &&
            !plan->verdicts.n)
            vec_push(arena, &e->outcome,
                     "it is not a CUDA library that cudashim knows, so only a rule can rescue it");
        return;
    }
    vec_each(const struct step, step, &plan->steps)
        vec_push(arena, &e->outcome, report_step(arena, step));
    if (plan->steps.n)
        return;

    const char *flaw = flaw_at_run_time(cli->machine, snapshot, request->to->object);

    e->status = flaw ? "broken" : e->status;
    vec_push(arena, &e->outcome,
             text_format(arena, "%s loads by itself, from %s%s%s", e->name,
                         request->to->object->path, flaw ? ": " : "", flaw ? flaw : ""));
}

static void print_text(struct cli *cli, const struct explanation *e)
{
    enum colour colour = streq(e->status, "broken") ? COLOUR_RED : COLOUR_GREEN;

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
    vec_each(const char, line, &e->outcome)
        output_line(cli, colour, LABEL_WIDTH, line == e->outcome.at[0] ? e->status : "", line);
    if (e->fix) {
        putchar('\n');
        output_line(cli, COLOUR_BOLD, 0, "To fix:", "");
        output_line(cli, COLOUR_PLAIN, 2, "", e->fix);
    }
}

static void print_json(struct cli *cli, const struct explanation *e)
{
    const struct edge *request = e->plan->closure->edges.at[0];
    json_t *candidates = json_array();

    vec_each(const struct verdict, verdict, &e->verdicts)
        json_array_append_new(candidates,
                              json_pack("{s:o, s:s, s:b, s:o}", "path",
                                        output_string(cli, verdict->candidate->path), "place",
                                        verdict->place, "won", !verdict->reason, "reason",
                                        output_string(cli, verdict->reason)));
    output_json(
        cli,
        json_pack("{s:o, s:s, s:o, s:o, s:o, s:o}", "name", output_string(cli, e->name), "status",
                  e->status, "path",
                  output_string(cli, request->to && !e->plan->refusals.n ? request->to->object->path
                                                                         : NULL),
                  "candidates", candidates, "messages", output_strings(cli, &e->outcome), "fix",
                  output_string(cli, e->fix)));
}

static int explain(struct cli *cli)
{
    struct object *caller = cli->caller ? survey_open(cli, cli->caller) : NULL;
    struct explanation e = {.name = cli->arguments[0]};

    if (cli->caller && !caller)
        return EXIT_USAGE;
    if (!*e.name) {
        output_error(cli, "the name is empty");
        return EXIT_USAGE;
    }

    const struct snapshot *snapshot = context_for_name(cli, e.name, caller);

    output_rule_errors(cli);
    e.plan = plan_make(cli->machine, snapshot);
    collect_verdicts(cli, snapshot, &e);
    conclude(cli, snapshot, &e);
    (cli->options & OPTION_JSON ? print_json : print_text)(cli, &e);
    return streq(e.status, "broken") ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_explain = {
    .name = "explain",
    .usage = "[--for FILE] [--json] NAME",
    .summary = "Show each candidate for a name, and why it won or lost",
    .help = "  --for FILE  as if FILE called dlopen (default: the active Python interpreter)\n"
            "  --json      report for programs\n\n"
            "Examples:\n"
            "  cudashim explain libcublas.so.11\n"
            "  cudashim explain --for ./libplugin.so libcudnn.so\n",
    .options = OPTION_FOR | OPTION_JSON,
    .fewest = 1,
    .most = 1,
    .run = explain,
};
