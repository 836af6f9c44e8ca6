#include "plan/plan.h"

static const char *crossing(struct arena *arena, const struct step *step)
{
    const struct abi_pair *pair = step->pair;
    size_t count = step->guards.n + step->filters.n;
    const char *guards = count ? text_format(arena, ", %zu guarded", count) : "";

    if (pair->policy == ABI_UNKNOWN)
        return text_format(arena, "unchecked%s", guards);
    return text_format(arena, "newer major, %u symbols checked%s", pair->checked, guards);
}

const char *report_step(struct arena *arena, const struct step *step, const char *asker)
{
    const struct problem *problem = &step->problem;
    struct vec clauses = {0};

    if (step->rung == RUNG_RULE)
        vec_push(arena, &clauses, text_format(arena, "rule at %s", step->basis));
    else if (step->basis)
        vec_push(arena, &clauses, text_format(arena, "%s, %s", step->soname->full, step->basis));
    if (step->rung == RUNG_HOST)
        vec_push(arena, &clauses, "the one that makes its handles");
    if (step->rung == RUNG_SHIPPED)
        vec_push(arena, &clauses, "the module's own copy");
    if (step->pair)
        vec_push(arena, &clauses, crossing(arena, step));
    else if (!clauses.n)
        vec_push(arena, &clauses, "same soname");
    if (problem->found)
        vec_push(arena, &clauses,
                 text_format(arena, "in place of %s", object_real_path(problem->found)));
    if (problem->found && problem->loads)
        vec_push(arena, &clauses, text_format(arena, "which %s", problem->text));
    return text_format(arena, "%s -> %s (%s%s%s)%s%s", step->name, object_real_path(step->target),
                       text_join(arena, &clauses, ", "), asker ? "; for " : "", asker ? asker : "",
                       step->passed_over ? "; " : "", step->passed_over ? step->passed_over : "");
}

const char *report_host(struct machine *machine, struct object *host)
{
    struct arena *arena = machine->arena;
    const struct package *package = packages_owner(machine->packages, host->path);
    unsigned generation = provenance_built_for(machine, host);

    return text_format(arena, "%s%s",
                       package ? text_format(arena, "%s %s", package->name, package->version)
                               : host->path,
                       generation ? text_format(arena, " for CUDA %u", generation) : "");
}

/* What is wrong, before anything is said of candidates. */
static const char *describe(const struct plan *plan, const struct refusal *refusal)
{
    struct arena *arena = plan->situation->arena;
    const struct problem *problem = &refusal->problem;
    const char *name = problem->edge->name;

    if (problem->kind == PROBLEM_HOST_HANDLE)
        return text_format(arena, "%s: %s gets handles from %s, and cannot have another copy", name,
                           refusal->asker.name,
                           report_host(plan->situation->machine, problem->host));
    if (problem->host)
        return text_format(arena, "%s %s from %s", object_real_path(problem->found), problem->text,
                           report_host(plan->situation->machine, problem->host));
    if (!problem->text)
        return NULL;
    if (streq(name, problem->found->path))
        return text_format(arena, "%s %s", name, problem->text);
    return text_format(arena, "%s: %s %s", name,
                       problem->kind == PROBLEM_UNLOADABLE ? problem->found->path
                                                           : object_real_path(problem->found),
                       problem->text);
}

const char *report_refusal(const struct plan *plan, const struct refusal *refusal)
{
    struct arena *arena = plan->situation->arena;
    const struct object *found = refusal->problem.found;
    const char *name = refusal->problem.edge->name, *text = describe(plan, refusal);

    /* The copy that glibc found is a candidate too, and need not be described twice. */
    if (refusal->candidate && !(found && found->elf == refusal->candidate->elf))
        return text_format(arena, "%s%s not replaced by %s: %s", text ? text : name,
                           text ? ";" : "", object_real_path(refusal->candidate), refusal->reason);
    text = text ? text : text_format(arena, "%s not found", name);
    return refusal->reason && !refusal->candidate
               ? text_format(arena, "%s: %s", text, refusal->reason)
               : text;
}

static struct report_line *add_line(struct arena *arena, struct vec *lines, const char *key,
                                    const char *text)
{
    struct report_line *line = arena_make(arena, struct report_line, key, text);

    vec_push(arena, lines, line);
    return line;
}

/* Once anything has a candidate, each obstacle is worth knowing. */
static bool is_worth_logging(const struct plan *plan)
{
    vec_each(const struct refusal, refusal, &plan->refusals)
        if (!refusal->quiet)
            return true;
    return plan->steps.n;
}

/* Programs try their CUDA plugins on machines without a GPU too, and go on without them. */
static bool is_expected_absence(const struct plan *plan, const struct refusal *refusal)
{
    const struct situation *s = plan->situation;

    return refusal->problem.kind == PROBLEM_MISSING && !refusal->reason && !s->request->starts &&
           !driver_is_present(s->machine, s->process);
}

static bool download_could_help(const struct situation *s, const struct refusal *refusal)
{
    const struct libname *name = refusal->install;
    const struct object *found = refusal->problem.found;

    if (!name || !name->library || (found && found->loaded))
        return false;

    struct vec releases = catalog_releases_or_all(s->machine, name);

    vec_each(const struct release, release, &releases)
        if (release->pip &&
            !driver_objection(s->machine, s->process, release->generation, SOME_GPU))
            return true;
    return false;
}

/* The command that mends the refusals, or else the one that says what would. */
static const char *next_command(const struct plan *plan)
{
    const struct situation *s = plan->situation;
    const struct edge *root = plan->root;
    const struct refusal *first = plan->refusals.at[0];
    const char *subject = root->name;
    bool fetches = false;

    vec_each(const struct refusal, refusal, &plan->refusals)
        fetches |= download_could_help(s, refusal);
    if (root->to && !root->step && !object_name(s->machine, root->to->object)->library)
        subject = root->to->object->path;
    else if (first->problem.host && first->asker.object)
        subject = first->asker.object->path;
    else if (fetches && first->problem.edge == root && first->install && !first->install_for)
        subject = first->install->full;
    return text_format(s->arena, "cudashim %s %s%s", fetches ? "fix" : "check",
                       *subject == '-' ? "-- " : "", text_quote(s->arena, subject));
}

struct vec report_trouble(const struct plan *plan, bool all)
{
    struct arena *arena = plan->situation->arena;
    struct report_line *last = NULL;
    struct vec lines = {0};

    vec_each(const struct refusal, caution, &plan->cautions) {
        const char *text = caution->problem.kind != PROBLEM_ALIAS && (all || !caution->quiet)
                               ? report_refusal(plan, caution)
                               : NULL;

        if (text)
            add_line(arena, &lines, text, text);
    }
    if (!all && !is_worth_logging(plan))
        return lines;
    vec_each(const struct refusal, refusal, &plan->refusals) {
        if (!all && is_expected_absence(plan, refusal))
            continue;

        const char *text = report_refusal(plan, refusal);

        last = add_line(arena, &lines, text, text);
    }
    if (last)
        last->text = text_format(arena, "%s; try: %s", last->text, next_command(plan));
    return lines;
}

void report_log_trouble(const struct plan *plan, const struct log *log)
{
    struct arena *arena = plan->situation->arena;
    bool debug = log->level >= LOG_LEVEL_DEBUG;

    if (log->level == LOG_LEVEL_OFF)
        return;
    if (debug)
        vec_each(const struct verdict, verdict, &plan->verdicts)
            log_debug(arena, log,
                      text_format(arena, "%s: %s (%s): %s", verdict->name, verdict->candidate->path,
                                  verdict->place, verdict->reason ? verdict->reason : "passes"));

    struct vec lines = report_trouble(plan, debug);

    vec_each(const struct report_line, line, &lines)
        log_once(arena, log, line->key, line->text);
}

struct vec report_steps(const struct plan *plan)
{
    struct arena *arena = plan->situation->arena;
    struct vec lines = {0};

    vec_each(const struct step, step, &plan->steps)
        add_line(arena, &lines, path_join(arena, step->name, object_real_path(step->target)),
                 report_step(arena, step, step->asker));
    return lines;
}
