/* Finds a problem, sends it up the ladder, and looks again, until none is left. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/loader.h"

const struct section *plan_rule(struct planner *p, const char *name, const struct object *needer)
{
    const char *path = needer ? needer->path : NULL;

    return config_match(p->arena, machine_config(p->machine), name, &p->snapshot->programs,
                        &(struct vec){(void **)&path, path != NULL, 1});
}

bool plan_complete(struct planner *p, const struct step *step, struct refusal *failure)
{
    struct problem problem;

    while (problems_find(p, step, &problem))
        if (!ladder_climb(p, &problem, failure))
            return false;
    return true;
}

static void refuse(struct planner *p, const struct refusal *refusal)
{
    vec_push(p->arena, &p->plan->refusals,
             memcpy(arena_take(p->arena, sizeof(*refusal)), refusal, sizeof(*refusal)));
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

const struct plan *plan_make(struct machine *machine, const struct snapshot *snapshot)
{
    struct plan *plan = arena_new(machine->arena, struct plan);
    struct planner p = {
        .machine = machine, .arena = machine->arena, .snapshot = snapshot, .plan = plan};
    struct refusal refusal;
    const struct edge *cycle;

    p.closure = closure_build(machine, snapshot, &plan->steps);
    /* Going on after a refusal lets the advice cover everything at once. */
    while (!plan_complete(&p, NULL, &refusal))
        refuse(&p, &refusal);
    plan->closure = p.closure;
    withdraw_futile_rules(plan);

    if (plan->steps.n && !plan->refusals.n && (cycle = order_loads(&p))) {
        plan->loads.n = 0;
        refuse(&p, &(struct refusal){
                       .name = cycle->name,
                       .kind = PROBLEM_LIMIT,
                       .needer = edge_needer(snapshot, cycle),
                       .candidate = cycle->to->object,
                       .reason = "its dependencies form a cycle, or too long a chain",
                   });
    }
    return plan;
}

const struct refusal *plan_refusal(const struct plan *plan, const char *name)
{
    vec_each(const struct refusal, refusal, &plan->refusals)
        if (streq(refusal->name, name))
            return refusal;
    return NULL;
}

bool plan_misses_minimum(const struct plan *plan)
{
    vec_each(const struct refusal, refusal, &plan->refusals)
        if (refusal->kind == PROBLEM_TOO_OLD)
            return true;
    return false;
}

bool plan_rests_on_guess(struct arena *arena, const struct snapshot *snapshot,
                         const struct plan *plan)
{
    if (snapshot->failed)
        return false;
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (!(edge->to && edge->to->object->loaded) && !strchr(edge->name, '/') &&
            loader_unsure(arena, edge_dirs(snapshot, edge), edge->name))
            return true;
    return false;
}

bool step_needs_alias(const struct step *step)
{
    const char *soname = step->target->elf->soname;

    return step->guards.n || (step->linked && !(soname && streq(soname, step->name)));
}

struct alias step_alias(const struct step *step)
{
    struct alias alias = {
        .soname = step->linked ? step->name : step->soname->full,
        .target_path = step->target->path,
        .target = step->target->elf,
        .version = step->version,
        .guarded = &step->guards,
    };

    /*
     * For dlopen, guarding only a sibling's functions takes no jumps, so dladdr still shows the
     * real file. Such an alias could not serve a linked module, and so does not take the soname.
     */
    if (!step->linked && step->pair && !step->pair->changed.n) {
        alias.anonymous = true;
        alias.version = NULL;
    }
    return alias;
}

bool step_is_idle(const struct step *step)
{
    return step->replaces && step->replaces->elf == step->target->elf && !step_needs_alias(step);
}
