/* Finds a problem, sends it up the ladder, and looks again, until none is left. */
#include "base/text.h"
#include "plan/order.h"
#include "plan/probe.h"
#include "plan/problems.h"
#include "plan/scope.h"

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

static void arrange_loads(struct planner *p)
{
    struct plan *plan = p->plan;
    const struct edge *cycle = order_loads(p);
    struct problem problem;

    if (cycle)
        refuse(p, &plan->refusals,
               (struct problem){PROBLEM_LIMIT, cycle, cycle->to->object,
                                .text = "has dependencies that form a cycle, or too long a chain"});
    else if (!scope_add_loads(p, p->s->process, &problem))
        refuse(p, &plan->refusals, problem);
    if (plan->refusals.n) {
        plan->loads.n = 0;
        plan->answer = NULL;
    }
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

static const struct plan *finish(struct planner *p)
{
    struct plan *plan = p->plan;

    plan->closure = p->closure;
    plan->root = p->closure->root;
    if (plan->refusals.n || (!plan->would_load && !plan->cautions.n && !plan->steps.n &&
                             p->s->request->attempt == ATTEMPT_PENDING))
        plan->outcome = OUTCOME_BROKEN;
    else
        plan->outcome = plan->steps.n ? OUTCOME_RESCUED : OUTCOME_FINE;
    return plan;
}

/* The process as it would be if nothing had been rescued. */
static struct process without_rescues(struct arena *arena, const struct process *process)
{
    struct process native = *process;

    native.loaded = (struct vec){0};
    vec_each(const struct object, object, &process->loaded)
        if (!object->rescued)
            vec_push(arena, &native.loaded, object);
    return native;
}

/* If earlier rescues would displace files of a load that needs no help, plans to keep those. */
static const struct plan *keep_own_files(struct planner *native, const struct process *process)
{
    struct problem problem;

    if (!scope_add_loads(native, process, &problem))
        refuse(native, &native->plan->cautions, problem);
    else if (!native->plan->loads.n && !native->plan->answer)
        return NULL;
    return finish(native);
}

const struct plan *plan_make(struct machine *machine, const struct process *process,
                             const struct request *request)
{
    struct process native = without_rescues(machine->arena, process);
    struct planner p = begin(situation(machine, &native, request));
    bool unaided = p.plan->unaided;

    if (native.loaded.n != process->loaded.n) {
        const struct plan *kept = unaided ? keep_own_files(&p, process) : NULL;

        if (kept)
            return kept;
        if (unaided && request->strictness == MEND_FAILURES)
            return finish(&p);
        p = begin(situation(machine, process, request));
        p.plan->unaided = unaided;
    }
    if (!p.plan->would_load && request->attempt == ATTEMPT_PENDING)
        return finish(&p);
    p.helping = !unaided;
    solve(&p);
    withdraw_futile_rules(p.plan);
    if (p.plan->steps.n && !p.plan->refusals.n)
        arrange_loads(&p);
    drop_idle_steps(&p);
    return finish(&p);
}

bool plan_is_probe(struct machine *machine, const struct process *process,
                   const struct request *request)
{
    const struct libname *name = catalog_name(&machine->catalog, request->name);
    struct process native = without_rescues(machine->arena, process);
    struct situation s = {machine, machine->arena, &native, request};

    return name->library && *name->version && !strchr(request->name, '/') &&
           probe_reach(&s, &(struct edge){.name = request->name}, name) == REACH_NOWHERE;
}
