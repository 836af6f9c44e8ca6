/* What a caller and its program show of the CUDA that they were built for. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/loader.h"

struct object *evidence_source(struct planner *p, struct object *object)
{
    if (!object)
        return NULL;

    const struct vec *bridges = machine_places(p->machine, "bridge");

    vec_each(const char, pattern, bridges)
        if (text_matches(pattern, path_base(object->path)))
            return NULL;
    return object;
}

/* What `object` links, or has among its strings, that begins with "STEM.so.". */
static struct vec mentions(struct planner *p, struct object *object, const struct libname *name)
{
    const char *prefix = text_format(p->arena, "%s.so.", name->stem);
    struct object *file = object->loaded ? machine_object(p->machine, object->path) : object;
    struct vec found = {0};

    vec_each(const char, needed, &object->elf->needed)
        if (text_after(needed, prefix))
            vec_push(p->arena, &found, needed);
    if (file && file->status == ELF_OK && (file == object || elf_is_source(file->elf, object->elf)))
        elf_strings(file->elf, prefix, &found);
    else
        vec_push(p->arena, &found, prefix); /* Its file is gone: it may name any. */
    return found;
}

/* The soname that a mention begins with; NULL if the program composes the version, as in "%d". */
static const struct libname *mentioned(struct planner *p, const char *mention)
{
    const struct libname *name = catalog_mentioned(&p->machine->catalog, mention);

    return name && *name->version ? name : NULL;
}

struct vec evidence_sonames(struct planner *p, struct object *object, const struct libname *name)
{
    struct vec found = mentions(p, object, name), sonames = {0};

    vec_each(const char, mention, &found) {
        const struct libname *soname = mentioned(p, mention);

        if (soname)
            vec_add(p->arena, &sonames, soname->full);
    }
    return sonames;
}

/* The one generation that these sonames imply, or 0. */
static unsigned agreed(struct planner *p, const struct vec *sonames)
{
    struct catalog *catalog = &p->machine->catalog;
    unsigned agreed = 0;

    vec_each(const char, soname, sonames) {
        /* Spares looking up every library of a large process. */
        if (!text_after(soname, "libcu") && !text_after(soname, "libn"))
            continue;

        unsigned generation = catalog_generation(catalog, catalog_name(catalog, soname));

        if (generation && agreed && generation != agreed)
            return 0;
        agreed = generation ? generation : agreed;
    }
    return agreed;
}

unsigned evidence_generation(struct planner *p, const struct object *object)
{
    const struct edge *request = p->closure->edges.at[0];
    unsigned generation = object ? agreed(p, &object->elf->needed) : 0;
    struct vec needed = {0}, loaded = {0};

    if (!generation && request->to && !request->step)
        generation = agreed(p, &request->to->object->elf->needed);
    if (generation)
        return generation;
    /* What the program links tells more than what stands in for it. */
    vec_each(const struct object, other, &p->snapshot->loaded) {
        if (!other->elf->soname || !text_after(other->elf->soname, "libcu"))
            vec_extend(p->arena, &needed, &other->elf->needed);
        if (other->elf->soname)
            vec_push(p->arena, &loaded, other->elf->soname);
    }
    generation = agreed(p, &needed);
    return generation ? generation : agreed(p, &loaded);
}

/* The other sonames of the library that a dlopen by the caller would get without help. */
static struct vec loadable_majors(struct planner *p, const struct libname *name)
{
    struct catalog *catalog = &p->machine->catalog;
    struct vec tried = {0}, loadable = {0};

    vec_push(p->arena, &tried, name->soname);
    vec_each(const struct release, release, &name->library->releases) {
        const char *soname = catalog_compose(catalog, name->stem, release->version)->full;

        if (vec_add(p->arena, &tried, soname) && loader_loadable(p->machine, p->snapshot, soname))
            vec_push(p->arena, &loadable, soname);
    }
    return loadable;
}

bool evidence_of_probe(struct planner *p, const struct need *need, const struct libname *other)
{
    const struct libname *name = need->name;

    if (need->edge->from || !name->library)
        return false;
    /* cuDNN tries .so.9.1.0 and .so.9.1 on its way to .so.9. */
    if (catalog_is_file_name(name))
        return loader_loadable(p->machine, p->snapshot, name->soname);
    if (!need->evidence)
        return false;

    struct vec loadable = other ? (struct vec){0} : loadable_majors(p, name);

    if (!other && !loadable.n)
        return false;

    struct vec found = mentions(p, need->evidence, name);

    vec_each(const char, mention, &found) {
        const struct libname *soname = mentioned(p, mention);

        if (other ? soname && streq(soname->full, other->soname)
                  : !soname || vec_has(&loadable, soname->full))
            return true;
    }
    return false;
}
