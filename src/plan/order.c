/*
 * The order of loading. Each supplied library is loaded on its own, without the search path of the
 * module that needs it, so what it needs is loaded first: from the very files that were checked.
 */
#include "plan/planner.h"

enum {
    DONE = -1U
};

struct walk {
    struct planner *planner;
    const struct edge *stuck;
};

const struct load *order_add(struct planner *p, struct object *object, const struct remap *alias)
{
    vec_each(const struct load, earlier, &p->plan->loads)
        if (earlier->object == object && earlier->alias == alias)
            return earlier;

    struct load *load = arena_make(p->arena, struct load, .object = object, .alias = alias);

    vec_push(p->arena, &p->plan->loads, load);
    return load;
}

/* Adds the edge's file, then its alias if it needs one. Returns the one that stands for it. */
static const struct load *add_edge(struct planner *p, const struct edge *edge)
{
    const struct load *file = order_add(p, edge->to->object, NULL);

    return edge->remap && remap_needs_alias(edge->remap)
               ? order_add(p, edge->to->object, edge->remap)
               : file;
}

/* Whether glibc would find it only through a module above, and not know it again once loaded. */
static bool needs_a_name(struct planner *p, const struct edge *edge)
{
    const struct node *above = edge->from->via->from;
    const struct object *file = edge->to->object;

    return above && !file->loaded && !object_has_soname(file, edge->name) &&
           !strchr(edge->name, '/') && vec_has(&above->inherited, path_dir(p->arena, file->path));
}

/*
 * A node's `mark` is its depth while it is being visited. Returns the least depth of an unfinished
 * node that it needs: a member of a cycle comes in with the first of them, through glibc's search.
 */
static unsigned visit(struct walk *w, struct node *node, unsigned depth)
{
    unsigned least = DONE;

    if (node->mark || node->object->loaded)
        return node->mark ? node->mark : DONE;
    node->mark = depth;
    vec_each(struct edge, edge, &node->edges) {
        /*
         * A part that the library will find by itself can wait until it is wanted. A driver may be
         * yet to come.
         */
        if (edge->part || !edge->to)
            continue;
        if (!edge->remap && needs_a_name(w->planner, edge))
            closure_keep(w->planner->arena, w->planner->closure, edge);

        bool closes_cycle = edge->to->mark && edge->to->mark != DONE;
        unsigned below = depth > CLOSURE_MAX_DEPTH + 1 ? 1 : visit(w, edge->to, depth + 1);

        /* A supplied library can be in a cycle only as its first member, and without an alias. */
        if (depth > CLOSURE_MAX_DEPTH + 1 ||
            (below != DONE && edge->remap && (!closes_cycle || remap_needs_alias(edge->remap))))
            w->stuck = edge;
        /* Loading by path helps only if glibc will then know it by the name that is needed. */
        if (below == DONE && (edge->remap || (!edge->to->object->loaded &&
                                              object_has_soname(edge->to->object, edge->name))))
            add_edge(w->planner, edge);
        least = below < least ? below : least;
    }
    node->mark = least < depth ? least : DONE;
    return node->mark;
}

static void load_remap(struct walk *w, const struct edge *edge)
{
    visit(w, edge->to, 1);

    const struct load *load = add_edge(w->planner, edge);

    if (!edge->from)
        w->planner->plan->answer = load;
    /* Members of a cycle are loaded now. */
    vec_each(struct node, node, &w->planner->closure->nodes)
        if (node->mark)
            node->mark = DONE;
}

const struct edge *order_loads(struct planner *p)
{
    struct walk w = {.planner = p};

    vec_each(struct node, node, &p->closure->nodes)
        node->mark = 0;
    vec_each(const struct edge, edge, &p->closure->edges)
        if (edge->usual)
            load_remap(&w, edge);
    vec_each(const struct edge, edge, &p->closure->edges)
        if (edge->remap)
            load_remap(&w, edge);
    return w.stuck;
}
