#include "plan/scope.h"

#include "plan/private.h"

/* One export that the global scope lacks, or takes from this very object, settles it. */
static bool is_global(const struct process *process, struct object *object)
{
    struct vec exports = elf_exports(object->elf);

    vec_each(const struct elf_symbol, export, &exports) {
        unsigned type = ELF64_ST_TYPE(export->raw->st_info);

        /* A unique symbol is found wherever it is, and the others have no fixed address. */
        if ((type != STT_FUNC && type != STT_OBJECT) || export->raw->st_shndx == SHN_ABS ||
            ELF64_ST_BIND(export->raw->st_info) == STB_GNU_UNIQUE)
            continue;

        const void *bound =
            process->find_global(export->name, export->version ? export->version->name : NULL);

        if (!bound || bound == elf_address(object->elf, export->raw))
            return bound;
    }
    return false;
}

static bool has_a_name_of(struct planner *p, struct object *object)
{
    vec_each(const struct edge, edge, &p->closure->edges)
        if (private_is_rival(p->arena, object, edge))
            return true;
    return false;
}

/* As a guard can, or another major for a module that was linked without symbol versions. */
static bool captures_import(struct planner *p, struct object *object)
{
    bool captures = false;

    vec_each(const struct node, node, &p->closure->nodes) {
        if (node->object->loaded)
            continue;
        if (fs_same(p->arena, node->object->path, object->path))
            return false;

        const struct vec *imports = object_imports(p->machine, node->object);

        vec_each(const struct elf_symbol, import, imports)
            captures = captures || elf_find(object->elf, import->name,
                                            import->version ? import->version->name : NULL);
    }
    return captures;
}

static bool is_in_the_way(struct planner *p, const struct process *process, struct object *object)
{
    bool counts = vec_holds(&p->s->process->loaded, object);

    /* What the program itself has made global is meant to come first, except in a rescue. */
    if (counts && !p->plan->steps.n)
        return false;
    if (has_a_name_of(p, object))
        return is_global(process, object);
    return !counts && object_real_name(p->machine, object)->library && is_global(process, object) &&
           captures_import(p, object);
}

struct vec scope_globals(struct planner *p, const struct process *process)
{
    struct vec obstacles = {0}, globals = {0};

    if (!process->find_global || p->s->request->deep || p->closure->root->to->object->loaded)
        return globals;
    vec_each(struct object, object, &process->loaded)
        if (is_in_the_way(p, process, object))
            vec_push(p->arena, &obstacles, object);
    if (!obstacles.n)
        return globals;
    vec_each(struct object, object, &p->s->process->loaded)
        if (object->elf->executable ||
            (!vec_holds(&obstacles, object) && is_global(process, object)))
            vec_push(p->arena, &globals, object);
    return globals;
}
