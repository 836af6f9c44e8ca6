/* Questions about one edge of a closure, or about a finished closure. */
#include "plan/plan.h"

#include <gnu/lib-names.h>

const struct vec *edge_dirs(const struct situation *s, const struct edge *edge)
{
    return edge->from ? &edge->from->dirs : &s->request->dirs;
}

struct object *edge_needer(const struct situation *s, const struct edge *edge)
{
    return edge->from ? edge->from->object : s->request->caller;
}

bool edge_joins_siblings(const struct situation *s, const struct edge *edge)
{
    struct object *needer = edge_needer(s, edge);
    const struct libname *name = catalog_name(s->machine, edge->name);

    /*
     * A wheel's hashed copy links only hashed copies, but it opens its parts by their usual names.
     */
    return needer && name->library &&
           (edge->from && !edge->part ? catalog_related(name, object_name(s->machine, needer))
                                      : catalog_related(object_name(s->machine, needer), name));
}

/* An imagined process does not list what its executable links, nor the C library. */
static bool came_with_program(const struct situation *s, const char *name)
{
    const struct object *program = s->process->executable;

    return streq(name, LD_SO) ||
           (!s->request->starts &&
            (streq(name, LIBC_SO) || (program && vec_has(&program->elf->needed, name))));
}

struct object *edge_search(const struct situation *s, const struct edge *edge)
{
    const struct object *needer = edge_needer(s, edge);

    if (strchr(edge->name, '/'))
        return machine_object(
            s->machine,
            fs_absolute(s->arena, loader_expand(s->machine, s->process, needer, edge->name)));
    return loader_find(s->machine, s->process, edge_dirs(s, edge),
                       !needer || !needer->elf->nodeflib || came_with_program(s, edge->name),
                       edge->name);
}

struct vec closure_objects(const struct situation *s, const struct closure *closure)
{
    struct vec objects = {0};

    vec_extend(s->arena, &objects, &s->process->loaded);
    vec_each(const struct node, node, &closure->nodes)
        if (!node->object->loaded)
            vec_push(s->arena, &objects, node->object);
    return objects;
}

struct vec closure_scope(const struct situation *s, const struct closure *closure)
{
    struct vec scope = {0};

    vec_each(const struct node, node, &closure->nodes)
        vec_push(s->arena, &scope, node->object);
    vec_each(const struct object, object, &scope) {
        if (!object->loaded)
            continue;
        vec_each(const char, name, &object->elf->needed) {
            struct object *needed = loader_loaded(s->process, name, true);

            if (needed && !vec_holds(&scope, needed))
                vec_push(s->arena, &scope, needed);
        }
    }
    return scope;
}

bool closure_is_unsure(const struct situation *s, const struct closure *closure)
{
    vec_each(const struct edge, edge, &closure->edges) {
        if (edge->to && edge->to->object->loaded)
            continue;

        const struct elf *needer = edge->from ? edge->from->object->elf : NULL;
        const char *own_path = needer ? elf_search_path(needer) : NULL;

        if (strstr(edge->name, "PLATFORM") || (own_path && strstr(own_path, "PLATFORM")) ||
            (!strchr(edge->name, '/') &&
             loader_variant_in(s->machine, edge_dirs(s, edge), edge->name)))
            return true;
    }
    return false;
}
