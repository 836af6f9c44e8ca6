#include "plan/private.h"

#include "search/loader.h"

bool private_is_rival(struct arena *arena, struct object *object, const struct edge *edge)
{
    return !edge->part && edge->to && object != edge->to->object &&
           loader_answers_to(object, edge->name, true) &&
           !fs_same(arena, edge->step ? object_real_path(object) : object->path,
                    edge->to->object->path);
}

struct vec private_displaced(struct planner *p, const struct process *process)
{
    struct vec displaced = {0};

    vec_each(struct edge, edge, &p->closure->edges) {
        struct object *first = loader_loaded(process, edge->name, true);

        if (!first || !private_is_rival(p->arena, first, edge))
            continue;
        if (!edge->step)
            closure_keep(p->arena, p->closure, edge);
        vec_push(p->arena, &displaced, edge);
    }
    return displaced;
}

void private_put_first(struct planner *p, const struct vec *displaced)
{
    vec_each(const struct edge, edge, displaced) {
        const struct step *alias = step_needs_alias(edge->step) ? edge->step : NULL;

        vec_each(struct load, load, &p->plan->loads)
            if (load->object == edge->to->object && load->alias == alias &&
                (edge->from || object_has_soname(load->object, edge->name)))
                load->first_as = edge->name;
    }
}
