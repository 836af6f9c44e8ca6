/* Finds a problem, sends it up the ladder, and looks again, until none is left. */
#include "plan/planner.h"

bool plan_complete(struct planner *p, const struct remap *remap, struct load_error *failure)
{
    struct problem problem;

    while (problems_find(p, remap, &problem))
        if (!ladder_climb(p, &problem, failure))
            return false;
    return true;
}

static void note(struct planner *p, struct vec *list, const struct load_error *error)
{
    vec_push(p->arena, list, arena_dup(p->arena, error, sizeof(*error)));
}

/* Whether the load is to go ahead in spite of the problem. */
static bool is_tolerable(const struct planner *p, const struct problem *problem)
{
    const struct library *library = catalog_name(p->machine, problem->edge->name)->library;

    if (problem->kind == PROBLEM_MISSING)
        return p->s->request->driver_later && library && library->driver;
    if (problem->framework)
        return !p->helping;
    /* A library works without an occasional part, but not with another release's. */
    if (problem->kind == PROBLEM_STRANGER && !problem->edge->from && library->occasional)
        return false;
    return problem->loads && problem->kind != PROBLEM_TOO_OLD;
}

/* Goes on after an error, so that the advice covers every problem at once. */
static void solve(struct planner *p)
{
    struct plan *plan = p->plan;
    struct load_error error;

    while (!plan_complete(p, NULL, &error)) {
        /* Without such a wheel, the copy that glibc finds is the right one. */
        if (error.problem.kind == PROBLEM_FRAMEWORK_WHEEL) {
            vec_push(p->arena, &p->settled, error.problem.edge->name);
            continue;
        }
        if (is_tolerable(p, &error.problem)) {
            note(p, &plan->warnings, &error);
            continue;
        }
        /* No library can fix an extension that does not fit its framework; report only that. */
        if (error.problem.framework)
            plan->errors.n = plan->remaps.n = 0;
        note(p, &plan->errors, &error);
        if (error.problem.framework)
            return;
    }
}

/* A rule is worth advising only if rules alone complete the plan. */
static void withdraw_futile_rules(struct plan *plan)
{
    bool futile = false;

    vec_each(const struct load_error, error, &plan->errors)
        futile |= !error->rule;
    vec_each(struct load_error, error, &plan->errors)
        error->rule = futile ? NULL : error->rule;
}

/* The ladder may end at the copy that glibc would take anyway. */
static void drop_unused_remaps(struct planner *p)
{
    struct vec remaps = {0};

    vec_each(struct remap, remap, &p->plan->remaps)
        if (!remap->problem.found || remap->problem.found->elf != remap->target->elf ||
            remap_needs_alias(remap))
            vec_push(p->arena, &remaps, remap);
    vec_each(struct edge, edge, &p->closure->edges)
        if (!vec_holds(&remaps, edge->remap))
            edge->remap = NULL;
    p->plan->remaps = remaps;
}

static void arrange_loads(struct planner *p)
{
    struct plan *plan = p->plan;
    const struct edge *cycle = order_loads(p), *root = p->closure->root;

    if (cycle) {
        struct problem problem = {PROBLEM_LIMIT, cycle, cycle->to->object,
                                  .text =
                                      "has dependencies that form a cycle, or too long a chain"};

        note(p, &plan->errors, &(struct load_error){problem, caller_of(p->s, cycle)});
        plan->loads.n = 0;
        plan->answer = NULL;
        return;
    }
    vec_each(struct load, load, &plan->loads)
        load->pinned = true;
    /* glibc may have cached the name's directory as missing, so load the file by its path. */
    if (!plan->answer && !plan->would_load && root->to && !strchr(root->name, '/') &&
        !closure_is_unsure(p->s, p->closure))
        plan->answer = order_add(p, root->to->object, NULL);
}

static const struct situation *situation(struct machine *machine, const struct process *process,
                                         const struct request *request)
{
    struct arena *arena = machine->arena;

    return arena_make(arena, struct situation, machine, arena,
                      arena_dup(arena, process, sizeof(*process)),
                      arena_dup(arena, request, sizeof(*request)));
}

static struct planner begin(const struct situation *s)
{
    struct plan *plan = arena_make(s->arena, struct plan, .situation = s);
    struct planner p = {.s = s, .machine = s->machine, .arena = s->arena, .plan = plan};

    p.closure = closure_build(s, &plan->remaps);
    plan->would_load = s->request->attempt == ATTEMPT_LOADED ||
                       (s->request->attempt != ATTEMPT_FAILED && !problems_stop_glibc(&p));
    return p;
}

/* Whether the remaps are only those that a framework would take itself after the failure. */
static bool is_framework_fallback(const struct planner *p)
{
    vec_each(const struct remap, remap, &p->plan->remaps)
        if (remap->rung != RUNG_SAME_SONAME || !environment_site_of(p->arena, remap->target->path))
            return false;
    return p->plan->remaps.n && extension_framework_falls_back(p->s);
}

static const struct plan *finish(struct planner *p)
{
    struct plan *plan = p->plan;

    drop_unused_remaps(p);
    plan->programs_own = plan->would_load || is_framework_fallback(p);
    plan->closure = p->closure;
    plan->root = p->closure->root;
    if (plan->errors.n || (!plan->would_load && !plan->warnings.n && !plan->remaps.n &&
                           p->s->request->attempt == ATTEMPT_PENDING))
        plan->outcome = OUTCOME_BROKEN;
    else
        plan->outcome = plan->remaps.n ? OUTCOME_RESCUED : OUTCOME_FINE;
    return plan;
}

static void solve_and_arrange(struct planner *p)
{
    solve(p);
    withdraw_futile_rules(p->plan);
    if (!p->plan->errors.n && p->plan->remaps.n)
        arrange_loads(p);
}

static struct process without(struct arena *arena, const struct process *process,
                              const struct vec *objects)
{
    struct process rest = *process;

    rest.loaded = (struct vec){0};
    vec_each(const struct object, object, &process->loaded)
        if (!vec_holds(objects, object))
            vec_push(arena, &rest.loaded, object);
    return rest;
}

/* The plan that gives the module its own copies in place of rescued ones, or NULL. */
static const struct plan *plan_with_shipped_copies(struct planner *failed)
{
    struct vec rivals = shipped_rivals(failed);

    if (!rivals.n)
        return NULL;

    struct process rest = without(failed->arena, failed->s->process, &rivals);
    struct planner own = begin(situation(failed->machine, &rest, failed->s->request));

    own.helping = true;
    solve_and_arrange(&own);
    own.plan->answer = NULL;
    return shipped_arrange(failed, &own, &rivals) ? finish(&own) : NULL;
}

const struct plan *plan_make(struct machine *machine, const struct process *process,
                             const struct request *request)
{
    struct planner p = begin(situation(machine, process, request));

    if (!p.plan->would_load && request->attempt == ATTEMPT_PENDING)
        return finish(&p);
    p.helping = !p.plan->would_load || problems_rescue_lets_misfit_in(&p);
    if (p.helping || request->attempt != ATTEMPT_LOADED)
        solve_and_arrange(&p);

    const struct plan *shipped = plan_with_shipped_copies(&p);

    return shipped ? shipped : finish(&p);
}

/* Whether the caller, or a loaded object that needs the name, finds it without help. */
static bool is_programs_own(const struct situation *s, const char *name)
{
    vec_each(struct object, object, &s->process->loaded) {
        if (!vec_has(&object->elf->needed, name))
            continue;

        struct vec dirs = loader_dirs_for(s->machine, s->process, object, NULL);

        if (loader_loadable(s->machine, s->process, &dirs, name))
            return true;
    }
    return loader_loadable(s->machine, s->process, &s->request->dirs, name);
}

bool plan_is_probe(struct machine *machine, const struct process *process,
                   const struct request *request)
{
    const struct libname *name = catalog_name(machine, request->name);
    struct vec rescued = {0};

    vec_each(const struct object, object, &process->loaded)
        if (object->rescued)
            vec_push(machine->arena, &rescued, object);

    struct process native = without(machine->arena, process, &rescued);
    struct situation s = {machine, machine->arena, &native, request};
    const struct edge edge = {.name = request->name};

    /* As on the ladder, a rule comes before any sign of a probe. */
    return name->library && *name->version && !strchr(request->name, '/') &&
           probe_reach(&s, &edge, name) == REACH_NOWHERE && !is_programs_own(&s, request->name) &&
           !config_list(caller_rule(&s, &edge, request->name), KEY_USE)->n;
}
