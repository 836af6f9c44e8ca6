#include "plan/planner.h"

/* What the signs have left. */
struct meaning {
    struct vec sonames; /* empty if none showed anything */
    const char *basis;
    bool goes_on; /* the caller names several that load, and will come to one of them itself */
};

/* Those of `sonames` that are in `among`, or all if that is empty. */
static struct vec common(struct arena *arena, const struct vec *among, const struct vec *sonames)
{
    struct vec both = {0};

    vec_each(const char, soname, sonames)
        if (!among->n || vec_has(among, soname))
            vec_push(arena, &both, soname);
    return both;
}

static void narrow(struct arena *arena, struct meaning *meaning, struct vec sonames, enum sign sign)
{
    struct vec left = common(arena, &meaning->sonames, &sonames);

    if (left.n && left.n != meaning->sonames.n)
        *meaning = (struct meaning){left, evidence_basis(sign), false};
}

/* Each sign narrows what the stronger ones have left, and is ignored if it contradicts them. */
static struct meaning weigh_signs(struct planner *p, const struct need *need, enum sign end)
{
    const struct library *library = need->name->library;
    struct meaning meaning = {0};

    for (enum sign sign = 0; sign < end && meaning.sonames.n != 1; sign++) {
        struct evidence evidence = evidence_of(p->s, need->edge, library, sign);

        /* Of several that it names, the caller would go on to those that load. */
        if (sign == SIGN_NAMES && evidence.sonames.n > 1) {
            struct vec loadable = evidence_loadable(p->s, library);

            loadable = common(p->arena, &evidence.sonames, &loadable);
            if (loadable.n > 1)
                return (struct meaning){.goes_on = true};
            narrow(p->arena, &meaning, loadable, sign);
        }
        if (!evidence.sonames.n && cuda_major_only(evidence.cuda_majors))
            evidence.sonames = catalog_sonames(p->machine, library, evidence.cuda_majors);
        narrow(p->arena, &meaning, evidence.sonames, sign);
    }
    return meaning;
}

const struct libname *unversioned_shown(struct planner *p, const struct need *need)
{
    /* Only signs from the caller itself count here, since a rule outranks the others. */
    struct meaning meaning = weigh_signs(p, need, SIGN_LOADED_FRAMEWORK);

    return meaning.sonames.n == 1 ? catalog_name(p->machine, meaning.sonames.at[0]) : NULL;
}

/* The nearest valid copy of each installed soname; only those in `among` unless that is empty. */
static struct vec installed(struct planner *p, struct need *need, const struct vec *among)
{
    struct shortlist *list = shortlist_begin(p, need, need->name, SHORTLIST_ANY_VERSION);
    struct vec sonames = {0}, nearest = {0};

    for (const struct copy *copy; (copy = shortlist_next(list));) {
        const char *soname = copy->name->soname;

        if (!*copy->name->version || vec_has(&sonames, soname) ||
            (among->n && !vec_has(among, soname)))
            continue;

        const char *flaw = judge_candidate(p->machine, p->s->process, copy);

        if (flaw || (flaw = judge_copy(p->machine, p->s->process, copy->object, EVERY_GPU).text)) {
            shortlist_reject(p, need, copy, WEIGHT_FLAWED, flaw);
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
    const struct abi_pair *pair =
        abi_find(p->machine, ascending ? a->name : b->name, ascending ? b->name : a->name);

    return pair->policy == ABI_SUBSTITUTE &&
           config_flag(&machine_config(p->machine)->settings, KEY_SUBSTITUTE);
}

static const struct libname *choose(struct planner *p, struct need *need, const char *soname,
                                    const char *basis)
{
    need->basis = basis;
    return catalog_name(p->machine, soname);
}

static const char *newest(struct planner *p, const struct vec *sonames)
{
    const struct libname *best = catalog_name(p->machine, sonames->at[0]);

    vec_each(const char, soname, sonames)
        if (version_compare(catalog_name(p->machine, soname)->version, best->version) > 0)
            best = catalog_name(p->machine, soname);
    return best->full;
}

static const struct libname *by_installed(struct planner *p, struct need *need,
                                          const struct meaning *meaning)
{
    unsigned skipped = need->skipped_tiers;
    bool safe = true;

    /*
     * The shared stores hold what other programs needed, so they count only if nothing else does.
     */
    need->skipped_tiers |= 1U << TIER_SHARED_STORE;

    struct vec copies = installed(p, need, &meaning->sonames), sonames = {0};

    if (!copies.n) {
        need->skipped_tiers = skipped | ~(1U << TIER_SHARED_STORE);
        copies = installed(p, need, &meaning->sonames);
    }
    need->skipped_tiers = skipped;
    /* None is installed. Ask for the newest possible soname, which a newer major may replace. */
    if (!copies.n)
        return meaning->sonames.n ? choose(p, need, newest(p, &meaning->sonames), meaning->basis)
                                  : NULL;

    const struct copy *nearest = copies.at[0];

    vec_each(const struct copy, copy, &copies) {
        safe &= copy == nearest || interchangeable(p, nearest, copy);
        vec_push(p->arena, &sonames, copy->name->soname);
    }
    if (copies.n == 1)
        return choose(p, need, nearest->name->soname,
                      meaning->basis ? meaning->basis : "assumed: the only major installed");
    if (safe)
        return choose(p, need, nearest->name->soname, "assumed: the nearest major");
    shortlist_reject(p, need, nearest, WEIGHT_ONE_RULE_AWAY,
                     text_format(p->arena, "nothing shows which of %s is meant",
                                 text_join(p->arena, &sonames, ", ")));
    need->error.rule = nearest->name->soname;
    need->error.install = NULL;
    return NULL;
}

const struct libname *unversioned_meaning(struct planner *p, struct need *need)
{
    if (!need->name->library)
        return by_installed(p, need, &(struct meaning){0});

    struct vec sonames = catalog_sonames(p->machine, need->name->library, ALL_CUDA_MAJORS);

    if (sonames.n == 1)
        return choose(p, need, sonames.at[0], "its only soname");

    struct meaning meaning = weigh_signs(p, need, SIGN_COUNT);

    if (meaning.goes_on) {
        need->error.reason = "the caller goes on to sonames that load";
        need->error.install = NULL;
        return NULL;
    }
    if (meaning.sonames.n == 1)
        return choose(p, need, meaning.sonames.at[0], meaning.basis);
    return by_installed(p, need, &meaning);
}
