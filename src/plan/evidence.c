#include "plan/plan.h"

static struct vec all_sonames(const struct situation *s, const struct library *library)
{
    return catalog_sonames(s->machine, library, ALL_CUDA_MAJORS);
}

struct vec evidence_loadable(const struct situation *s, const struct library *library)
{
    struct vec sonames = all_sonames(s, library), loadable = {0};
    const char *unfound = s->request->unfound;

    vec_each(const char, soname, &sonames)
        if (!(unfound && streq(soname, unfound)) &&
            loader_loadable(s->machine, s->process, &s->request->dirs, soname))
            vec_push(s->arena, &loadable, soname);
    return loadable;
}

struct vec evidence_selected(const struct situation *s, const struct library *library)
{
    struct vec dirs = places_of_selected_toolkit(s->machine), sonames = all_sonames(s, library),
               found = {0};

    vec_each(const char, dir, &dirs)
        if (machine_has(s->machine, dir))
            vec_each(const char, soname, &sonames)
                if (machine_has(s->machine, path_join(s->arena, dir, soname)))
                    vec_add(s->arena, &found, soname);
    return found;
}

static struct vec of_library(const struct situation *s, const struct vec *names,
                             const struct library *library)
{
    struct vec sonames = {0};

    vec_each(const char, text, names) {
        const struct libname *name = catalog_name(s->machine, text);

        if (name->library == library && *name->version)
            vec_add(s->arena, &sonames, name->soname);
    }
    return sonames;
}

static struct evidence of_cuda_major(unsigned cuda_major)
{
    return (struct evidence){.cuda_majors = cuda_major ? cuda_major_bit(cuda_major) : 0};
}

static struct evidence of_names(const struct situation *s, const struct vec *names,
                                const struct library *library)
{
    return (struct evidence){of_library(s, names, library),
                             provenance_of_sonames(s->machine, names)};
}

/* If the object links no CUDA library that tells, look at the modules that brought it in. */
static struct evidence by_links(const struct situation *s, const struct edge *edge,
                                const struct caller *caller, const struct library *library)
{
    struct evidence evidence =
        caller->object ? of_names(s, &caller->object->elf->needed, library) : (struct evidence){0};

    for (; edge->from && !cuda_major_only(evidence.cuda_majors); edge = edge->from->via) {
        uint64_t above = provenance_of_sonames(s->machine, &edge->from->object->elf->needed);

        if (cuda_major_only(above))
            evidence.cuda_majors = above;
    }
    return evidence;
}

/* The CUDA majors up to the last that has `name`, or from the first. */
static uint64_t cuda_majors_beside(const struct situation *s, const struct libname *name,
                                   bool up_to)
{
    uint64_t own = catalog_cuda_majors(s->machine, name);

    if (!own)
        return ALL_CUDA_MAJORS;
    return up_to ? ALL_CUDA_MAJORS >> __builtin_clzll(own)
                 : ALL_CUDA_MAJORS << __builtin_ctzll(own);
}

static struct evidence by_functions(const struct situation *s, const struct caller *caller,
                                    const struct library *library)
{
    struct vec boundaries = abi_boundaries(s->machine, &caller_mentions(s, caller)->functions);
    struct vec sonames = all_sonames(s, library), fitting = {0};
    uint64_t cuda_majors = ALL_CUDA_MAJORS;

    vec_each(const struct abi_boundary, boundary, &boundaries)
        cuda_majors &= cuda_majors_beside(s, boundary->before ? boundary->older : boundary->newer,
                                          boundary->before);
    vec_each(const char, soname, &sonames) {
        const struct libname *name = catalog_name(s->machine, soname);
        bool fits = !cuda_majors || (catalog_cuda_majors(s->machine, name) & cuda_majors);

        vec_each(const struct abi_boundary, boundary, &boundaries)
            if (boundary->older->library == library)
                fits &= boundary->before ==
                        (version_compare(name->version, boundary->newer->version) < 0);
        if (fits)
            vec_push(s->arena, &fitting, soname);
    }
    if (!boundaries.n)
        return (struct evidence){0};
    return (struct evidence){fitting, cuda_majors};
}

static struct evidence by_package(const struct situation *s, const struct caller *caller)
{
    struct package *package =
        caller->path ? packages_owner(s->machine->packages, caller->path) : NULL;

    return of_cuda_major(package ? provenance_of_package(s->machine, package) : 0);
}

static struct evidence by_framework(const struct situation *s, struct object *framework,
                                    const struct library *library)
{
    if (!framework)
        return (struct evidence){0};

    struct evidence evidence = of_cuda_major(provenance_built_for(s->machine, framework));

    evidence.sonames = of_library(s, &framework->elf->needed, library);
    return evidence;
}

static struct object *loaded_framework(const struct situation *s)
{
    struct object *found = NULL;

    table_each(framework, table_frameworks)
        if (!found && framework->links)
            found = extension_framework_among(framework, &s->process->loaded);
    return found;
}

static struct object *installed_framework(const struct situation *s)
{
    struct vec sites = environment_path(s->machine, s->process);
    struct object *found = NULL;

    vec_each(const struct site, site, &sites)
        table_each(framework, table_frameworks)
            if (!found && framework->links)
                found = extension_framework_in(s->machine, framework, site->path);
    return found;
}

/* Prefer the sonames that the program links, since the loaded ones may be substitutes. */
static struct evidence by_program(const struct situation *s, const struct library *library)
{
    struct vec needed = {0}, loaded = {0};

    vec_each(struct object, object, &s->process->loaded) {
        const struct libname *name = object_name(s->machine, object);

        if (name->library)
            vec_push(s->arena, &loaded, name->full);
        else
            vec_extend(s->arena, &needed, &object->elf->needed);
    }

    struct evidence evidence = of_names(s, &needed, library);

    if (evidence.sonames.n || cuda_major_only(evidence.cuda_majors))
        return evidence;
    return of_names(s, &loaded, library);
}

/* If the selected toolkit lacks the library, go by the versions that glibc can load. */
static struct evidence by_toolkit(const struct situation *s, const struct library *library)
{
    struct vec sonames = evidence_selected(s, library);

    return (struct evidence){.sonames = sonames.n ? sonames : evidence_loadable(s, library)};
}

struct evidence evidence_of(const struct situation *s, const struct edge *edge,
                            const struct library *library, enum sign sign)
{
    struct caller caller = caller_of(s, edge);

    switch (sign) {
    case SIGN_LINKS:
        return by_links(s, edge, &caller, library);
    case SIGN_NAMES:
        return (struct evidence){
            caller_sonames(s, &caller, library),
            provenance_of_sonames(s->machine, &caller_mentions(s, &caller)->names)};
    case SIGN_FUNCTIONS:
        return by_functions(s, &caller, library);
    case SIGN_REFUSED:
        return (struct evidence){.sonames = of_library(s, &s->request->refused, library)};
    case SIGN_PACKAGE:
        return s->request->cuda_major ? of_cuda_major(s->request->cuda_major)
                                      : by_package(s, &caller);
    case SIGN_LOADED_FRAMEWORK:
        return by_framework(s, loaded_framework(s), library);
    case SIGN_PROGRAM:
        return by_program(s, library);
    case SIGN_ENVIRONMENT_FRAMEWORK:
        return by_framework(s, installed_framework(s), library);
    case SIGN_TOOLKIT:
    case SIGN_COUNT:
        break;
    }
    return by_toolkit(s, library);
}

const char *evidence_basis(enum sign sign)
{
    static const char words[SIGN_COUNT][40] = {
        [SIGN_LINKS] = "by what the caller links",
        [SIGN_NAMES] = "by what the caller names",
        [SIGN_FUNCTIONS] = "by the functions that the caller names",
        [SIGN_REFUSED] = "as the caller asked before",
        [SIGN_PACKAGE] = "by the caller's package",
        [SIGN_LOADED_FRAMEWORK] = "as for the framework that is loaded",
        [SIGN_PROGRAM] = "by what the program uses",
        [SIGN_ENVIRONMENT_FRAMEWORK] = "as for the environment's framework",
        [SIGN_TOOLKIT] = "as in the selected toolkit",
    };

    return words[sign];
}

unsigned evidence_cuda_major(const struct situation *s, const struct edge *edge,
                             const struct library *library, uint64_t among)
{
    for (enum sign sign = 0; sign < SIGN_COUNT && among && !cuda_major_only(among); sign++) {
        uint64_t shown = evidence_of(s, edge, library, sign).cuda_majors;

        /* A toolkit's CUDA major shows in its runtime. */
        if (sign == SIGN_TOOLKIT) {
            struct vec runtimes = by_toolkit(s, catalog_runtime()).sonames;

            shown = provenance_of_sonames(s->machine, &runtimes);
        }
        among = among & shown ? among & shown : among;
    }
    return cuda_major_only(among);
}
