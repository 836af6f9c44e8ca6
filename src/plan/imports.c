#include "plan/planner.h"

static bool any_defines(const struct vec *objects, const struct elf_symbol *import,
                        const struct object *except)
{
    const char *version = import->version ? import->version->name : NULL;

    vec_each(const struct object, object, objects)
        if (object != except && elf_find(object->elf, import->name, version))
            return true;
    return false;
}

/* Whether the interpreter defines it, or a file that Python code may have loaded globally. */
static bool may_be_global(const struct situation *s, const struct elf_symbol *import)
{
    if (list_matches("Py*\0_Py*\0", import->name))
        return true;
    vec_each(const char, path, s->process->neighbours) {
        const struct object *file = machine_valid_object(s->machine, path);

        if (file && elf_find(file->elf, import->name, NULL))
            return true;
    }
    return false;
}

/* Whether anything other than `except` defines the import: in `scope`, or globally. */
static bool defined(const struct situation *s, const struct vec *scope,
                    const struct elf_symbol *import, const struct object *except)
{
    const struct process *process = s->process;

    if (any_defines(scope, import, except))
        return true;
    return any_defines(&process->loaded, import, except) &&
           (!process->find_global ||
            process->find_global(import->name, import->version ? import->version->name : NULL));
}

const char *imports_lacking_version(const struct situation *s, const struct edge *edge)
{
    struct elf *provider = edge->to->object->elf;
    const char *added = edge->remap ? edge->remap->version : NULL;
    const struct vec *versions = elf_versions(edge->from->object->elf);

    vec_each(const struct elf_version, version, versions) {
        if (!version->file || version->weak || !streq(version->file, edge->name) ||
            (added && streq(version->name, added)) || elf_defines_version(provider, version->name))
            continue;
        /* glibc only warns about a library with no versions at all, but an alias has some. */
        if (elf_defines_version(provider, NULL) || (edge->remap && remap_needs_alias(edge->remap)))
            return text_format(s->arena, "lacks symbol version %s", version->name);
    }
    return NULL;
}

/* Whether the provider, through the remap's alias if it has one, would satisfy the import. */
static bool provides(const struct edge *edge, const struct elf_symbol *import)
{
    struct elf *provider = edge->to->object->elf;
    const char *version = import->version ? import->version->name : NULL;
    const char *added = edge->remap ? edge->remap->version : NULL;

    if (elf_find(provider, import->name, version))
        return true;
    if (!version || !added || !streq(version, added))
        return false;

    const Elf64_Sym *symbol = elf_find(provider, import->name, NULL);

    return symbol && alias_can_jump(symbol);
}

static bool concerns(const struct edge *edge, const struct library *library,
                     const struct elf_symbol *import)
{
    const struct abi_pair *pair = edge->remap ? edge->remap->pair : NULL;

    if (import->version)
        return import->version->file && streq(import->version->file, edge->name);
    return (library && list_matches(table_text(library->exports), import->name)) ||
           (pair &&
            (vec_has(&edge->remap->guards, import->name) || vec_has(&pair->removed, import->name)));
}

static const char *some_of(const struct situation *s, const char *verb, struct vec *names)
{
    enum {
        SHOWN = 3
    };
    size_t count = names->n;

    vec_sort(names);
    names->n = count < SHOWN ? count : SHOWN;
    return text_format(s->arena, "%s %s%s", verb, text_join(s->arena, names, ", "),
                       count > SHOWN ? text_format(s->arena, " and %zu more", count - SHOWN) : "");
}

const char *imports_lacking(const struct situation *s, const struct closure *closure,
                            const struct edge *edge)
{
    const struct library *library = catalog_name(s->machine, edge->name)->library;
    const struct vec *imports = object_imports(s->machine, edge->from->object);
    struct vec changed = {0}, lacking = {0}, scope = {0};

    vec_each(const struct elf_symbol, import, imports) {
        if (!concerns(edge, library, import))
            continue;
        if (edge->remap && vec_has(&edge->remap->guards, import->name)) {
            vec_push(s->arena, &changed, import->name);
        } else if (!provides(edge, import)) {
            scope = scope.n ? scope : closure_scope(s, closure);
            if (!defined(s, &scope, import, edge->to->object))
                vec_push(s->arena, &lacking, import->name);
        }
    }

    const char *a = changed.n ? some_of(s, "has changed", &changed) : NULL;
    const char *b = lacking.n ? some_of(s, "lacks", &lacking) : NULL;

    if (!a && !b)
        return NULL;
    return text_format(s->arena, "%s%s%s, which %s imports", a ? a : "", a && b ? ", and " : "",
                       b ? b : "", path_base(edge->from->object->path));
}

const char *imports_undefined(const struct situation *s, const struct closure *closure,
                              struct object *object, const char *patterns)
{
    const struct vec *imports = object_imports(s->machine, object);
    struct vec scope = closure_scope(s, closure);

    vec_each(const struct elf_symbol, import, imports)
        if (!import->version && (!patterns || list_matches(patterns, import->name)) &&
            !defined(s, &scope, import, NULL) &&
            (patterns || !s->process->neighbours || !may_be_global(s, import)))
            return import->name;
    return NULL;
}
