#include "plan/planner.h"

static bool same_major(const struct libname *a, const struct libname *b)
{
    return version_major(a->version) == version_major(b->version);
}

struct vec siblings_settled(struct planner *p, const struct need *need, const struct libname *name)
{
    struct vec settled = {0};

    if (!name->library || !name->library->family)
        return settled;
    if (edge_joins_siblings(p->s, need->edge) &&
        !object_name(p->machine, edge_needer(p->s, need->edge))->hashed)
        vec_push(p->arena, &settled, edge_needer(p->s, need->edge));
    vec_each(struct object, object, &p->s->process->loaded) {
        const struct libname *other = object_name(p->machine, object);

        if (catalog_related(name, other) && same_major(name, other))
            vec_push(p->arena, &settled, object);
    }
    vec_each(const struct edge, edge, &p->closure->edges) {
        const struct libname *other = catalog_name(p->machine, edge->name);

        if (edge->to && !edge->to->object->loaded && !streq(edge->name, need->edge->name) &&
            catalog_related(name, other) &&
            !framework_is_displaced(p, edge->name, edge->to->object) &&
            (same_major(name, other) ||
             same_major(name, object_name(p->machine, edge->to->object))))
            vec_push(p->arena, &settled, edge->to->object);
    }
    return settled;
}

/* Whether the plan can still give `object` its own copy in place of `sibling`. */
static bool replaceable(struct planner *p, struct object *object, struct object *sibling)
{
    if (sibling->loaded || !vec_has(&object->elf->needed, object_name(p->machine, sibling)->full))
        return false;
    vec_each(const struct remap, remap, &p->plan->remaps)
        if (remap->target->elf == sibling->elf)
            return false;
    return true;
}

const char *siblings_objection(struct planner *p, const struct need *need, struct object *object)
{
    const struct libname *name = object_name(p->machine, object);
    struct vec settled = siblings_settled(p, need, need->name);

    if (!name->library || name->library->mixes)
        return NULL;
    if (!same_major(name, need->name)) {
        struct vec more = siblings_settled(p, need, name);

        vec_extend(p->arena, &settled, &more);
    }
    vec_each(struct object, sibling, &settled) {
        const struct library *library = object_name(p->machine, sibling)->library;

        /* A rule may have put a library of its own in a sibling's place. */
        if (!library || library->mixes || replaceable(p, object, sibling))
            continue;
        if (!same_major(object_real_name(p->machine, object),
                        object_real_name(p->machine, sibling)) ||
            !provenance_shared(p->machine, object, sibling))
            return text_format(p->arena, "not from the installation of its sibling %s",
                               object_real_path(sibling));
    }
    return NULL;
}
