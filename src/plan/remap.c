#include "plan/plan.h"

bool remap_needs_alias(const struct remap *remap)
{
    return remap->guards.n || remap->filters.n ||
           (remap->linked && !object_has_soname(remap->target, remap->name));
}

struct alias remap_alias(struct arena *arena, const struct remap *remap)
{
    struct alias alias = {
        .soname = remap->linked ? remap->name : remap->soname->full,
        .needed = vec_of(arena, remap->target->path),
        .target = remap->target->elf,
        .version = remap->version,
        .guards = remap->guards,
        .filters = remap->filters,
    };

    /*
     * For dlopen, if nothing of the target's own is withheld, the other functions need no jumps and
     * dladdr shows the real file. Such an alias could not serve a linked module, and so does not
     * take the soname.
     */
    if (!remap->linked && remap->pair && !remap->pair->changed.n && !remap->pair->filters.n) {
        alias.anonymous = true;
        alias.version = NULL;
    }
    return alias;
}
