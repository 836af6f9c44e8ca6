#include "plan/plan.h"

struct object *extension_host_among(const struct host *host, const struct vec *objects)
{
    list_each(library, table_text(host->libraries))
        vec_each(struct object, object, objects)
            if (streq(path_base(object->path), path_base(library)))
                return object;
    return NULL;
}

struct object *extension_host_in(struct machine *machine, const struct host *host, const char *site)
{
    struct object *found = NULL;

    if (machine_has(machine, path_join(machine->arena, site, host->name)))
        list_each(library, table_text(host->libraries))
            if (!found)
                found = machine_sound_object(machine, path_join(machine->arena, site, library));
    return found;
}

const struct host *extension_of(const struct object *object)
{
    table_each(host, table_hosts)
        vec_each(const char, needed, &object->elf->needed)
            if (list_matches(table_text(host->links), needed))
                return host;
    return NULL;
}

bool extension_host_falls_back(const struct situation *s)
{
    if (!strchr(s->request->name, '/'))
        return false;

    table_each(host, table_hosts)
        if (host->first && text_ends(s->request->name, table_text(host->first)))
            return true;
    return false;
}

bool extension_links_host(const char *needed)
{
    table_each(host, table_hosts)
        if (list_matches(table_text(host->links), needed))
            return true;
    return false;
}

static bool same_layout(struct arena *arena, const char *name, unsigned a, unsigned b)
{
    const char *older = text_format(arena, "%s %u", name, a < b ? a : b);

    table_each(needs, table_generations)
        if (needs->generation == (a < b ? b : a) && list_matches(table_text(needs->layouts), older))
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

/* The soname of `library` that the host links, or else that its generation has; or NULL. */
static const struct libname *own_soname(const struct situation *s, struct object *host,
                                        const struct library *library)
{
    vec_each(const char, needed, &host->elf->needed)
        if (catalog_name(s->machine, needed)->library == library)
            return catalog_name(s->machine, needed);

    unsigned generation = provenance_built_for(s->machine, host);
    struct vec sonames = catalog_sonames(s->machine, library, generation_bit(generation));

    return generation && sonames.n == 1 ? catalog_name(s->machine, sonames.at[0]) : NULL;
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

    table_each(host, table_hosts) {
        struct object *library = extension_host_among(host, &objects);
        const struct libname *own = library ? own_soname(s, library, name->library) : NULL;

        if (!own)
            continue;
        table_each(getter, table_getters)
            if (&table_hosts[getter->host] == host && !getter->is_struct &&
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
            getter->is_struct ? extension_host_among(&table_hosts[getter->host], &objects) : NULL;

        if (!library || library->elf == extension->elf ||
            !imports_getter(s->machine, extension, getter))
            continue;

        const char *thing = table_text(getter->thing);
        unsigned own = provenance_built_for(s->machine, extension);
        unsigned hosts_own = provenance_built_for(s->machine, library);

        if (!own || !hosts_own || same_layout(s->arena, thing, own, hosts_own))
            continue;
        *problem = (struct problem){
            PROBLEM_HOST_STRUCT, edge, extension,
            text_format(s->arena, "is built for CUDA %u, and would misread the %s that it gets",
                        own, thing),
            .host = library};
        return true;
    }
    return false;
}
