/* Rung 3: which soname a name such as libcublas.so stands for. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/flaw.h"
#include "search/loader.h"

static const struct libname *choose(struct planner *p, struct need *need, const char *soname,
                                    const char *basis)
{
    need->basis = basis;
    return catalog_name(&p->machine->catalog, soname);
}

/* The library's sonames, of one generation or (0) of all. */
static struct vec sonames_of(struct planner *p, const struct libname *name, unsigned generation)
{
    struct vec sonames = {0};

    vec_each(const struct release, release, &name->library->releases)
        if (!generation || release->generation == generation)
            vec_add(p->arena, &sonames,
                    catalog_compose(&p->machine->catalog, name->stem, release->version)->full);
    return sonames;
}

static struct vec keep(struct planner *p, const struct vec *sonames, bool loaded_only)
{
    struct vec kept = {0};

    vec_each(const char, soname, sonames)
        if (loaded_only ? loader_loaded(p->snapshot, soname)
                        : loader_loadable(p->machine, p->snapshot, soname))
            vec_push(p->arena, &kept, soname);
    return kept;
}

/* A caller that names several would have gone on to those that load. */
struct vec unversioned_named(struct planner *p, const struct need *need)
{
    struct vec named =
        need->evidence ? evidence_sonames(p, need->evidence, need->name) : (struct vec){0};
    struct vec linked = {0};

    vec_each(const char, soname, &named)
        if (vec_has(&need->evidence->elf->needed, soname))
            vec_push(p->arena, &linked, soname);
    return linked.n ? linked : named.n > 1 ? keep(p, &named, false) : named;
}

/* The nearest sound copy of each installed soname; only those in `among` unless that is empty. */
static struct vec installed(struct planner *p, struct need *need, const struct vec *among)
{
    struct candidates *candidates = candidates_begin(p, need, need->name, true);
    struct vec sonames = {0}, nearest = {0};

    for (const struct copy *copy; (copy = candidates_next(candidates));) {
        const char *soname = copy->name->soname;

        if (!*copy->name->version || vec_has(&sonames, soname) ||
            (among->n && !vec_has(among, soname)))
            continue;

        const char *flaw = flaw_find(p->machine, p->snapshot, copy);

        if (flaw) {
            candidate_reject(p, need, copy, WEIGHT_FLAWED, flaw);
        } else {
            vec_push(p->arena, &sonames, soname);
            vec_push(p->arena, &nearest, copy);
        }
    }
    return nearest;
}

/* With several majors and no evidence, a guess is made only where the table substitutes. */
static bool interchangeable(struct planner *p, const struct copy *a, const struct copy *b)
{
    bool ascending = version_compare(a->name->version, b->name->version) < 0;
    const struct abi_pair *pair = abi_find(&p->machine->catalog, ascending ? a->name : b->name,
                                           ascending ? b->name : a->name);

    return pair->policy == ABI_SUBSTITUTE &&
           config_flag(&machine_config(p->machine)->settings, KEY_SUBSTITUTE);
}

static const struct libname *by_installed(struct planner *p, struct need *need,
                                          const struct vec *among)
{
    struct vec copies = installed(p, need, among), sonames = {0};
    bool safe = true;

    if (!copies.n)
        return NULL;

    const struct copy *nearest = copies.at[0];

    vec_each(const struct copy, copy, &copies) {
        safe &= copy == nearest || interchangeable(p, nearest, copy);
        vec_push(p->arena, &sonames, copy->name->soname);
    }
    if (safe)
        return choose(p, need, nearest->name->soname,
                      copies.n == 1 ? "assumed: the only major installed"
                                    : "assumed: the nearest major");
    candidate_reject(p, need, nearest, WEIGHT_ONE_RULE_AWAY,
                     text_format(p->arena, "nothing shows which of %s is meant",
                                 text_join(p->arena, &sonames, ", ")));
    need->refusal.rule = nearest->name->soname;
    need->refusal.install = NULL;
    return NULL;
}

const struct libname *unversioned_meaning(struct planner *p, struct need *need)
{
    struct vec sonames = sonames_of(p, need->name, 0);

    if (sonames.n == 1)
        return choose(p, need, sonames.at[0], "its only soname");

    struct vec named = unversioned_named(p, need);

    if (named.n == 1)
        return choose(p, need, named.at[0], "as the caller links or names");
    if (named.n > 1) {
        need->refusal.reason = "the caller goes on to sonames that load";
        return NULL;
    }

    unsigned generation = evidence_generation(p, need->evidence);
    struct vec among = generation ? sonames_of(p, need->name, generation) : (struct vec){0};

    if (among.n == 1)
        return choose(p, need, among.at[0],
                      text_format(p->arena, "the program uses CUDA %u", generation));

    struct vec loaded = keep(p, among.n ? &among : &sonames, true);

    if (loaded.n == 1)
        return choose(p, need, loaded.at[0], "the major that is loaded");
    return by_installed(p, need, &among);
}
