/* Libraries of one family share private interfaces, and so must come from one installation. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/package.h"

static bool same_major(const struct libname *a, const struct libname *b)
{
    return version_major(a->version) == version_major(b->version);
}

struct vec siblings_settled(struct planner *p, const struct need *need, const struct libname *name)
{
    struct catalog *catalog = &p->machine->catalog;
    struct vec settled = {0};

    if (!name->library || !name->library->family)
        return settled;
    if (edge_joins_siblings(p->machine, need->edge))
        vec_push(p->arena, &settled, need->edge->from->object);
    vec_each(struct object, object, &p->snapshot->loaded) {
        /* A family's names begin alike, which spares looking up the others. */
        if (!object->elf->soname || strncmp(object->elf->soname, name->stem, strlen("libc")) != 0)
            continue;

        const struct libname *other = object_name(p->machine, object);

        if (catalog_related(name, other) && same_major(name, other))
            vec_push(p->arena, &settled, object);
    }
    vec_each(const struct edge, edge, &p->closure->edges) {
        const struct libname *other = catalog_name(catalog, edge->name);

        if (edge->to && !edge->to->object->loaded && catalog_related(name, other) &&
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
    vec_each(const struct step, step, &p->plan->steps)
        if (step->target->elf == sibling->elf)
            return false;
    return true;
}

/* For an alias, the name of the library behind it. */
static const struct libname *real_name(struct planner *p, struct object *object)
{
    const char *target = alias_target(object->elf);

    return target ? catalog_name(&p->machine->catalog, target) : object_name(p->machine, object);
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
        if (object_name(p->machine, sibling)->library->mixes || replaceable(p, object, sibling))
            continue;
        if (!same_major(real_name(p, object), real_name(p, sibling)) ||
            !package_shared(p->machine, object, sibling))
            return text_format(p->arena, "not from the installation of its sibling %s",
                               object_real_path(sibling));
    }
    return NULL;
}
