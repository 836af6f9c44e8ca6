#include "plan/scope.h"

#include "base/text.h"
#include "search/loader.h"

/* The loaded object that glibc would give the edge in place of the planned one, or NULL. */
static struct object *usurper(struct planner *p, const struct process *process,
                              const struct edge *edge)
{
    struct object *first =
        edge->part || !edge->to ? NULL : loader_loaded(process, edge->name, false);

    if (!first || first == edge->to->object)
        return NULL;

    const char *path = edge->step ? object_real_path(first) : first->path;

    return fs_same(p->arena, path, edge->to->object->path) ? NULL : first;
}

/* Whether a function that both define is bound to `first` throughout the process. */
static bool is_global(const struct process *process, struct object *first, struct object *own)
{
    struct vec exports = elf_exports(own->elf);

    vec_each(const struct elf_symbol, export, &exports) {
        const Elf64_Sym *symbol = elf_find(first->elf, export->name, NULL);

        if (symbol && alias_can_jump(symbol) &&
            (!process->find_global ||
             process->find_global(export->name, elf_default_version(first->elf, export->name)) ==
                 elf_address(first->elf, symbol)))
            return true;
    }
    return false;
}

static struct load *load_for(struct planner *p, const struct edge *edge)
{
    const struct step *alias = edge->step && step_needs_alias(edge->step) ? edge->step : NULL;

    vec_each(struct load, load, &p->plan->loads)
        if (load->object == edge->to->object && load->alias == alias)
            return load;
    return arena_make(p->arena, struct load, .object = edge->to->object, .alias = alias);
}

static void add_scope(struct planner *p, struct vec members, const struct vec *rpath)
{
    vec_push(p->arena, &p->plan->loads,
             arena_make(p->arena, struct load, .members = members,
                        .rpath = rpath->n ? text_join(p->arena, rpath, ":") : NULL));
}

bool scope_add_loads(struct planner *p, const struct process *process, struct problem *problem)
{
    const struct edge *root = p->closure->root;
    struct vec copies = {0}, displaced = {0}, rpath = {0};

    vec_each(const struct edge, edge, &p->closure->edges) {
        struct object *first = usurper(p, process, edge);

        if (!first || vec_holds(&displaced, edge->to))
            continue;
        if (is_global(process, first, edge->to->object)) {
            *problem = (struct problem){
                edge->step ? edge->step->problem.kind : PROBLEM_STRANGER, edge, first,
                text_format(p->arena, "is loaded globally, and so takes the place of %s",
                            edge->to->object->path),
                .host = edge->step ? edge->step->problem.host : NULL};
            return false;
        }
        vec_push(p->arena, &displaced, edge->to);
        if (edge == root)
            continue;
        vec_push(p->arena, &copies, load_for(p, edge));
        /* What they need in turn is to be found as if the module had brought them in. */
        vec_each(const char, dir, &edge->from->inherited)
            vec_add(p->arena, &rpath, dir);
    }
    if (!displaced.n)
        return true;

    struct load *module = load_for(p, root);

    if (displaced.at[0] == root->to)
        p->plan->answer = module;
    if (!copies.n)
        return true;

    struct vec members = vec_of(p->arena, module);

    vec_extend(p->arena, &members, &copies);
    /* First on their own, as glibc does not know that the module's constructors need theirs. */
    add_scope(p, copies, &rpath);
    add_scope(p, members, &(struct vec){0});
    return true;
}
