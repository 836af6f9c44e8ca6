#include "plan/plan.h"

static struct vec all_sonames(const struct situation *s, const struct library *library)
{
    return catalog_sonames(s->machine, library, ALL_GENERATIONS);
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

static struct evidence of_generation(unsigned generation)
{
    return (struct evidence){.generations = generation ? generation_bit(generation) : 0};
}

static struct evidence of_names(const struct situation *s, const struct vec *names,
                                const struct library *library)
{
    return (struct evidence){of_library(s, names, library),
                             provenance_of_sonames(s->machine, names)};
}

/* If the needer shows nothing, the module that brought it in may. */
static struct evidence by_links(const struct situation *s, const struct edge *edge,
                                const struct asker *asker, const struct library *library)
{
    struct evidence evidence =
        asker->object ? of_names(s, &asker->object->elf->needed, library) : (struct evidence){0};

    for (; edge->from && !generation_only(evidence.generations); edge = edge->from->via) {
        uint64_t above = provenance_of_sonames(s->machine, &edge->from->object->elf->needed);

        if (generation_only(above))
            evidence.generations = above;
    }
    return evidence;
}

/* The generations up to the last that has `name`, or from the first. */
static uint64_t generations_beside(const struct situation *s, const struct libname *name,
                                   bool up_to)
{
    uint64_t own = catalog_generations(s->machine, name);

    if (!own)
        return ALL_GENERATIONS;
    return up_to ? ALL_GENERATIONS >> __builtin_clzll(own)
                 : ALL_GENERATIONS << __builtin_ctzll(own);
}

static struct evidence by_functions(const struct situation *s, const struct asker *asker,
                                    const struct library *library)
{
    struct vec boundaries = abi_boundaries(s->machine, &asker_mentions(s, asker)->functions);
    struct vec sonames = all_sonames(s, library), fitting = {0};
    uint64_t generations = ALL_GENERATIONS;

    vec_each(const struct abi_boundary, boundary, &boundaries)
        generations &= generations_beside(s, boundary->before ? boundary->older : boundary->newer,
                                          boundary->before);
    vec_each(const char, soname, &sonames) {
        const struct libname *name = catalog_name(s->machine, soname);
        bool fits = !generations || (catalog_generations(s->machine, name) & generations);

        vec_each(const struct abi_boundary, boundary, &boundaries)
            if (boundary->older->library == library)
                fits &= boundary->before ==
                        (version_compare(name->version, boundary->newer->version) < 0);
        if (fits)
            vec_push(s->arena, &fitting, soname);
    }
    if (!boundaries.n)
        return (struct evidence){0};
    return (struct evidence){fitting, generations};
}

static struct evidence by_package(const struct situation *s, const struct asker *asker)
{
    struct package *package =
        asker->path ? packages_owner(s->machine->packages, asker->path) : NULL;

    return of_generation(package ? provenance_of_package(s->machine, package) : 0);
}

static struct evidence by_host(const struct situation *s, struct object *host,
                               const struct library *library)
{
    if (!host)
        return (struct evidence){0};

    struct evidence evidence = of_generation(provenance_built_for(s->machine, host));

    evidence.sonames = of_library(s, &host->elf->needed, library);
    return evidence;
}

static struct object *loaded_host(const struct situation *s)
{
    struct object *found = NULL;

    table_each(host, table_hosts)
        if (!found && host->links)
            found = extension_host_among(host, &s->process->loaded);
    return found;
}

static struct object *installed_host(const struct situation *s)
{
    struct vec sites = environment_path(s->machine, s->process);
    struct object *found = NULL;

    vec_each(const struct site, site, &sites)
        table_each(host, table_hosts)
            if (!found && host->links)
                found = extension_host_in(s->machine, host, site->path);
    return found;
}

/* What the program links tells more than what stands in for it. */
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

    if (evidence.sonames.n || generation_only(evidence.generations))
        return evidence;
    return of_names(s, &loaded, library);
}

/* A toolkit that lacks the library is no reason to refuse the copy that there is. */
static struct evidence by_toolkit(const struct situation *s, const struct library *library)
{
    struct vec sonames = evidence_selected(s, library);

    return (struct evidence){.sonames = sonames.n ? sonames : evidence_loadable(s, library)};
}

struct evidence evidence_of(const struct situation *s, const struct edge *edge,
                            const struct library *library, enum sign sign)
{
    struct asker asker = asker_of(s, edge);

    switch (sign) {
    case SIGN_LINKS:
        return by_links(s, edge, &asker, library);
    case SIGN_NAMES:
        return (struct evidence){
            asker_sonames(s, &asker, library),
            provenance_of_sonames(s->machine, &asker_mentions(s, &asker)->names)};
    case SIGN_FUNCTIONS:
        return by_functions(s, &asker, library);
    case SIGN_REFUSED:
        return (struct evidence){.sonames = of_library(s, &s->request->refused, library)};
    case SIGN_PACKAGE:
        return s->request->generation ? of_generation(s->request->generation)
                                      : by_package(s, &asker);
    case SIGN_LOADED_HOST:
        return by_host(s, loaded_host(s), library);
    case SIGN_PROGRAM:
        return by_program(s, library);
    case SIGN_ENVIRONMENT_HOST:
        return by_host(s, installed_host(s), library);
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
        [SIGN_LOADED_HOST] = "as for the framework that is loaded",
        [SIGN_PROGRAM] = "by what the program uses",
        [SIGN_ENVIRONMENT_HOST] = "as for the environment's framework",
        [SIGN_TOOLKIT] = "as in the selected toolkit",
    };

    return words[sign];
}

unsigned evidence_generation(const struct situation *s, const struct edge *edge,
                             const struct library *library, uint64_t among)
{
    for (enum sign sign = 0; sign < SIGN_COUNT && among && !generation_only(among); sign++) {
        uint64_t shown = evidence_of(s, edge, library, sign).generations;

        /* A toolkit's generation shows in its runtime. */
        if (sign == SIGN_TOOLKIT) {
            struct vec runtimes = by_toolkit(s, catalog_runtime()).sonames;

            shown = provenance_of_sonames(s->machine, &runtimes);
        }
        among = among & shown ? among & shown : among;
    }
    return generation_only(among);
}
