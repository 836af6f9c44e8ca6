/* Finds a problem, sends it up the ladder, and looks again, until none is left. */
#include "base/text.h"
#include "plan/extension.h"
#include "plan/order.h"
#include "plan/private.h"
#include "plan/probe.h"
#include "plan/problems.h"
#include "plan/scope.h"
#include "plan/view.h"
#include "search/environment.h"

bool plan_complete(struct planner *p, const struct step *step, struct refusal *failure)
{
    struct problem problem;

    while (problems_find(p, step, &problem))
        if (!ladder_climb(p, &problem, failure))
            return false;
    return true;
}

static void note(struct planner *p, struct vec *list, const struct refusal *refusal)
{
    vec_push(p->arena, list, arena_dup(p->arena, refusal, sizeof(*refusal)));
}

/* Whether the load is to go ahead in spite of the problem. */
static bool is_tolerable(const struct planner *p, const struct problem *problem)
{
    const struct library *library =
        catalog_name(&p->machine->catalog, problem->edge->name)->library;

    if (problem->kind == PROBLEM_MISSING)
        return p->s->request->driver_later && library && library->driver;
    if (problem->host)
        return !p->helping;
    return problem->loads && problem->kind != PROBLEM_TOO_OLD;
}

/* Going on after a refusal lets the advice cover everything at once. */
static void solve(struct planner *p)
{
    struct plan *plan = p->plan;
    struct refusal refusal;

    while (!plan_complete(p, NULL, &refusal)) {
        /* Without such a wheel, the copy that glibc finds is the right one. */
        if (refusal.problem.kind == PROBLEM_HOST_WHEEL) {
            vec_push(p->arena, &p->settled, refusal.problem.edge->name);
            continue;
        }
        if (is_tolerable(p, &refusal.problem)) {
            note(p, &plan->cautions, &refusal);
            continue;
        }
        /* No library helps an extension that does not fit its host, so that is the one cause. */
        if (refusal.problem.host)
            plan->refusals.n = plan->steps.n = 0;
        note(p, &plan->refusals, &refusal);
        if (refusal.problem.host)
            return;
    }
}

/* A rule is worth advising only if rules alone complete the plan. */
static void withdraw_futile_rules(struct plan *plan)
{
    bool futile = false;

    vec_each(const struct refusal, refusal, &plan->refusals)
        futile |= !refusal->rule;
    vec_each(struct refusal, refusal, &plan->refusals)
        refusal->rule = futile ? NULL : refusal->rule;
}

/* The ladder may end at the copy that glibc would take anyway. */
static void drop_idle_steps(struct planner *p)
{
    struct vec steps = {0};

    vec_each(struct step, step, &p->plan->steps)
        if (!step->problem.found || step->problem.found->elf != step->target->elf ||
            step_needs_alias(step))
            vec_push(p->arena, &steps, step);
    vec_each(struct edge, edge, &p->closure->edges)
        if (!vec_holds(&steps, edge->step))
            edge->step = NULL;
    p->plan->steps = steps;
}

static void refuse(struct planner *p, struct vec *list, struct problem problem)
{
    note(p, list, &(struct refusal){.problem = problem, .asker = asker_of(p->s, problem.edge)});
}

/*
 * Whether the shim is to open the request's file itself, where repeating the call would not do.
 * glibc may have written off the directory of a bare name, and would leave a lazy module unbound.
 */
static bool opens_root(const struct planner *p, const struct vec *displaced)
{
    const struct request *request = p->s->request;
    const struct plan *plan = p->plan;

    if (displaced->n || plan->globals.n)
        return true;
    return !plan->unaided && !p->closure->root->to->object->loaded &&
           (request->lazy || (plan->steps.n && !strchr(request->name, '/'))) &&
           !closure_is_unsure(p->s, p->closure);
}

/* `process` is the real one, of which the planner's may be a part. Trouble is noted in `list`. */
static void arrange_loads(struct planner *p, const struct process *process, struct vec *list)
{
    struct plan *plan = p->plan;
    struct vec displaced = private_displaced(p, process);
    const struct edge *cycle = order_loads(p);

    if (cycle) {
        refuse(p, list,
               (struct problem){PROBLEM_LIMIT, cycle, cycle->to->object,
                                .text = "has dependencies that form a cycle, or too long a chain"});
        plan->loads.n = 0;
        plan->answer = NULL;
        return;
    }
    private_put_first(p, &displaced);
    vec_each(struct load, load, &plan->loads)
        load->pinned = plan->steps.n;
    if (!p->closure->root->to)
        return;
    plan->globals = scope_globals(p, process);
    if (!plan->answer && opens_root(p, &displaced))
        plan->answer = order_add(p, p->closure->root->to->object, NULL);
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

    p.closure = closure_build(s, &plan->steps);
    plan->would_load = s->request->attempt != ATTEMPT_FAILED && !problems_stop_glibc(&p);
    plan->unaided = plan->would_load;
    return p;
}

/* Whether the steps are only those that a host would take itself after the failure. */
static bool is_hosts_fallback(const struct planner *p)
{
    vec_each(const struct step, step, &p->plan->steps)
        if (step->rung != RUNG_SAME_SONAME || !environment_site_of(p->arena, step->target->path))
            return false;
    return p->plan->steps.n && extension_host_falls_back(p->s);
}

static const struct plan *finish(struct planner *p)
{
    struct plan *plan = p->plan;
    const struct object *caller = p->s->request->caller;

    drop_idle_steps(p);
    plan->programs_own = (plan->unaided || is_hosts_fallback(p)) && !(caller && caller->rescued);
    plan->closure = p->closure;
    plan->root = p->closure->root;
    if (plan->refusals.n || (!plan->would_load && !plan->cautions.n && !plan->steps.n &&
                             p->s->request->attempt == ATTEMPT_PENDING))
        plan->outcome = OUTCOME_BROKEN;
    else
        plan->outcome = plan->steps.n ? OUTCOME_RESCUED : OUTCOME_FINE;
    return plan;
}

const struct plan *plan_make(struct machine *machine, const struct process *process,
                             const struct request *request)
{
    struct process own = view_for(machine, process, request);
    struct planner p = begin(situation(machine, &own, request));
    bool unaided = p.plan->unaided, shares = own.loaded.n != process->loaded.n;

    /* A load that needs no help keeps its own files, whatever else is loaded. */
    if (shares && unaided) {
        arrange_loads(&p, process, &p.plan->cautions);
        if (p.plan->answer || p.plan->cautions.n || request->strictness == MEND_FAILURES)
            return finish(&p);
    }
    if (shares) {
        p = begin(situation(machine, process, request));
        p.plan->unaided = unaided;
    }
    if (!p.plan->would_load && request->attempt == ATTEMPT_PENDING)
        return finish(&p);
    p.helping = !unaided;
    solve(&p);
    withdraw_futile_rules(p.plan);
    if (!p.plan->refusals.n && (p.plan->steps.n || (shares && !unaided && p.plan->would_load)))
        arrange_loads(&p, process, &p.plan->refusals);
    return finish(&p);
}

bool plan_is_probe(struct machine *machine, const struct process *process,
                   const struct request *request)
{
    const struct libname *name = catalog_name(&machine->catalog, request->name);
    struct process native = view_without_rescues(machine->arena, process);
    struct situation s = {machine, machine->arena, &native, request};
    const struct edge edge = {.name = request->name};

    /* As on the ladder, a rule comes before any sign of a probe. */
    return name->library && *name->version && !strchr(request->name, '/') &&
           probe_reach(&s, &edge, name) == REACH_NOWHERE &&
           !config_list(asker_rule(&s, &edge, request->name), KEY_USE)->n;
}
