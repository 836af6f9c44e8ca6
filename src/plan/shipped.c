#include "plan/planner.h"

static bool lacks_an_import(const struct planner *p, const struct problem *problem)
{
    /* glibc looks for a symbol version only in the object that has the name. */
    return problem->kind == PROBLEM_LACKING && problem->found->rescued &&
           !imports_lacking_version(p->s, problem->edge);
}

static bool must_go_together(const struct libname *a, const struct libname *b)
{
    return catalog_related(a, b) && !a->library->mixes && !b->library->mixes &&
           version_major(a->version) == version_major(b->version);
}

struct vec shipped_rivals(const struct planner *failed)
{
    struct vec rivals = {0};

    vec_each(const struct load_error, error, &failed->plan->errors) {
        struct object *found = error->problem.found;

        if (!lacks_an_import(failed, &error->problem))
            return (struct vec){0};
        vec_each(struct object, object, &failed->s->process->loaded)
            if (object == found ||
                (object->rescued && must_go_together(object_name(failed->machine, found),
                                                     object_name(failed->machine, object))))
                vec_push(failed->arena, &rivals, object);
    }
    return rivals;
}

/* Whether the global scope, which glibc searches first, has functions of the edge's library. */
static bool is_global(const struct planner *p, const struct edge *edge)
{
    const struct vec *imports = object_imports(p->machine, edge->from->object);

    vec_each(const struct elf_symbol, import, imports) {
        const char *version = import->version ? import->version->name : NULL;

        if (elf_find(edge->to->object->elf, import->name, version) &&
            p->s->process->find_global(import->name, version))
            return true;
    }
    return false;
}

/* Whether every copy of the library opens its parts by the same names, as cuDNN's do. */
static bool shares_parts(struct machine *machine, const struct libname *name)
{
    struct vec parts = catalog_parts(machine, name, name->library->parts);

    return parts.n &&
           catalog_releases(machine, catalog_compose(machine, parts.at[0], name->version)).n;
}

/* Why the edge cannot have a second copy of its library, or NULL. */
static const char *obstacle(const struct planner *p, const struct edge *edge)
{
    const struct libname *name = catalog_name(p->machine, edge->name);

    if (is_global(p, edge))
        return "the loaded one is global";
    if (extension_binding(p->s, p->closure, edge->from->object, name).soname)
        return "a framework's handles would reach a second copy";
    if (shares_parts(p->machine, name))
        return "the two copies would open each other's parts";
    return p->s->request->no_alias;
}

static struct object *rival_for(const struct vec *rivals, const struct edge *edge)
{
    vec_each(struct object, rival, rivals)
        if (edge->from && !edge->part && object_has_soname(rival, edge->name))
            return rival;
    return NULL;
}

bool shipped_arrange(struct planner *failed, struct planner *own, const struct vec *rivals)
{
    struct plan *plan = own->plan;
    struct load_error *error = failed->plan->errors.at[0];
    struct vec names = {0};

    if (plan->errors.n)
        return false;
    vec_each(const struct edge, edge, &own->closure->edges) {
        struct object *rival = rival_for(rivals, edge);

        if (!rival)
            continue;
        if (edge->remap || !edge->to || edge->to->supplied)
            return false;

        const char *reason = obstacle(own, edge);

        if (reason) {
            error->candidate = edge->to->object;
            error->reason = reason;
            return false;
        }
        if (vec_add(own->arena, &names, edge->name))
            vec_push(own->arena, &plan->remaps,
                     arena_make(own->arena, struct remap, .name = edge->name,
                                .soname = object_name(own->machine, rival),
                                .target = edge->to->object, .rung = RUNG_SHIPPED,
                                .problem = {PROBLEM_LACKING, edge, rival},
                                .caller = caller_of(own->s, edge).name));
    }
    vec_each(const struct node, node, &own->closure->nodes)
        if (!node->object->loaded && !node->supplied)
            vec_push(own->arena, &plan->together, node->object->path);
    return names.n;
}
