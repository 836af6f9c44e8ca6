#include "plan/plan.h"

bool step_needs_alias(const struct step *step)
{
    return step->guards.n || step->filters.n ||
           (step->linked && !object_has_soname(step->target, step->name));
}

struct alias step_alias(struct arena *arena, const struct step *step)
{
    struct alias alias = {
        .soname = step->linked ? step->name : step->soname->full,
        .needed = vec_of(arena, step->target->path),
        .target = step->target->elf,
        .version = step->version,
        .guards = step->guards,
        .filters = step->filters,
    };

    /*
     * For dlopen, if nothing of the target's own is withheld, the other functions need no jumps and
     * dladdr shows the real file. Such an alias could not serve a linked module, and so does not
     * take the soname.
     */
    if (!step->linked && step->pair && !step->pair->changed.n && !step->pair->filters.n) {
        alias.anonymous = true;
        alias.version = NULL;
    }
    return alias;
}
