#include "plan/plan.h"

struct object *extension_framework_among(const struct framework *framework,
                                         const struct vec *objects)
{
    list_each(library, table_text(framework->libraries))
        vec_each(struct object, object, objects)
            if (streq(path_base(object->path), path_base(library)))
                return object;
    return NULL;
}

struct object *extension_framework_in(struct machine *machine, const struct framework *framework,
                                      const char *site)
{
    struct object *found = NULL;

    if (machine_has(machine, path_join(machine->arena, site, framework->name)))
        list_each(library, table_text(framework->libraries))
            if (!found)
                found = machine_valid_object(machine, path_join(machine->arena, site, library));
    return found;
}

const struct framework *extension_of(const struct object *object)
{
    table_each(framework, table_frameworks)
        vec_each(const char, needed, &object->elf->needed)
            if (list_matches(table_text(framework->links), needed))
                return framework;
    return NULL;
}

bool extension_framework_falls_back(const struct situation *s)
{
    if (!strchr(s->request->name, '/'))
        return false;

    table_each(framework, table_frameworks)
        if (framework->first && text_ends(s->request->name, table_text(framework->first)))
            return true;
    return false;
}

bool extension_links_framework(const char *needed)
{
    table_each(framework, table_frameworks)
        if (list_matches(table_text(framework->links), needed))
            return true;
    return false;
}

static bool same_layout(struct arena *arena, const char *name, unsigned a, unsigned b)
{
    const char *older = text_format(arena, "%s %u", name, a < b ? a : b);

    table_each(needs, table_cuda_majors)
        if (needs->cuda_major == (a < b ? b : a) && list_matches(table_text(needs->layouts), older))
            return true;
    return a == b;
}

static bool imports_getter(struct machine *machine, struct object *extension,
                           const struct getter *getter)
{
    const struct vec *imports = object_imports(machine, extension);

    vec_each(const struct elf_symbol, import, imports)
        if (list_matches(table_text(getter->functions), import->name))
            return true;
    return false;
}

/* The soname of `library` that the framework links, or else that its CUDA major has; or NULL. */
static const struct libname *own_soname(const struct situation *s, struct object *framework,
                                        const struct library *library)
{
    vec_each(const char, needed, &framework->elf->needed)
        if (catalog_name(s->machine, needed)->library == library)
            return catalog_name(s->machine, needed);

    unsigned cuda_major = provenance_built_for(s->machine, framework);
    struct vec sonames = catalog_sonames(s->machine, library, cuda_major_bit(cuda_major));

    return cuda_major && sonames.n == 1 ? catalog_name(s->machine, sonames.at[0]) : NULL;
}

/* A handle is good throughout its family: cuBLASLt takes cuBLAS's. */
static bool takes_handle(const struct situation *s, const struct getter *getter,
                         const struct libname *name)
{
    const struct libname *source = catalog_compose(s->machine, table_text(getter->thing), "");

    return source->library == name->library ||
           (!name->library->mixes && catalog_related(name, source));
}

struct binding extension_binding(const struct situation *s, const struct closure *closure,
                                 struct object *extension, const struct libname *name)
{
    struct binding none = {0};

    if (!extension || !name->library || object_name(s->machine, extension)->library)
        return none;

    struct vec objects = closure_objects(s, closure);

    table_each(framework, table_frameworks) {
        struct object *library = extension_framework_among(framework, &objects);
        const struct libname *own = library ? own_soname(s, library, name->library) : NULL;

        if (!own)
            continue;
        table_each(getter, table_getters)
            if (&table_frameworks[getter->framework] == framework && !getter->is_struct &&
                takes_handle(s, getter, name) && imports_getter(s->machine, extension, getter))
                return (struct binding){library, own};
    }
    return none;
}

bool extension_misreads(const struct situation *s, const struct closure *closure,
                        const struct edge *edge, struct problem *problem)
{
    struct object *extension = edge->to->object;
    struct vec objects = closure_objects(s, closure);

    table_each(getter, table_getters) {
        struct object *library =
            getter->is_struct
                ? extension_framework_among(&table_frameworks[getter->framework], &objects)
                : NULL;

        if (!library || library->elf == extension->elf ||
            !imports_getter(s->machine, extension, getter))
            continue;

        const char *thing = table_text(getter->thing);
        unsigned own = provenance_built_for(s->machine, extension);
        unsigned frameworks_own = provenance_built_for(s->machine, library);

        if (!own || !frameworks_own || same_layout(s->arena, thing, own, frameworks_own))
            continue;
        *problem = (struct problem){
            PROBLEM_FRAMEWORK_STRUCT, edge, extension,
            text_format(s->arena, "is built for CUDA %u, and would misread the %s that it gets",
                        own, thing),
            .framework = library};
        return true;
    }
    return false;
}
