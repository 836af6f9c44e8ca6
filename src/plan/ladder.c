/* The ladder: what may stand for a name that failed, in order of preference. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/flaw.h"
#include "search/package.h"

static bool try_soname(struct planner *p, struct need *need, const struct libname *name,
                       enum rung rung)
{
    struct candidates *candidates = candidates_begin(p, need, name, false);

    /* A library that nobody knows is looked for only beside the one that brought it in. */
    candidates->copies.query.given_only = !need->name->library && !need->rule->name;
    for (const struct copy *copy; (copy = candidates_next(candidates));)
        if (candidate_try(p, need, copy, rung))
            return true;
    return false;
}

static bool try_path(struct planner *p, struct need *need, const char *path)
{
    struct object *object = machine_object(p->machine, path);

    if (!object)
        return false;

    struct copy copy = {object, object_name(p->machine, object), TIER_SEARCH, false};

    return candidate_try(p, need, &copy, RUNG_RULE);
}

static bool by_rule(struct planner *p, struct need *need)
{
    const struct vec *choices = config_list(need->rule, KEY_USE);
    const struct libname *name = need->name;

    /* The table applies to the version that the caller has in mind, by whatever name it asks. */
    if (choices->n && catalog_is_link_name(name)) {
        struct vec named = unversioned_named(p, need);

        need->name = named.n == 1 ? catalog_name(&p->machine->catalog, named.at[0]) : name;
    }
    vec_each(const char, choice, choices)
        if (*choice == '/'
                ? try_path(p, need, choice)
                : try_soname(p, need, catalog_name(&p->machine->catalog, choice), RUNG_RULE))
            return true;
    need->name = name;
    if (choices->n && !need->weight) {
        need->refusal.quiet = false;
        need->refusal.reason = text_format(p->arena, "nothing that the rule at %s names exists",
                                           config_origin(p->arena, need->rule->values[KEY_USE]));
    }
    /* Only a rule redirects a path. */
    need->closed |= strchr(need->edge->name, '/') != NULL;
    return false;
}

static void leave_probe(struct need *need)
{
    need->closed = true;
    need->refusal = (struct refusal){
        .name = need->refusal.name,
        .kind = need->refusal.kind,
        .needer = need->refusal.needer,
        .reason = "the caller is asking which version exists",
        .quiet = true,
    };
}

static bool by_same_soname(struct planner *p, struct need *need)
{
    if (need->closed || catalog_is_link_name(need->name))
        return false;
    if (!need->basis && evidence_of_probe(p, need, NULL)) {
        leave_probe(need);
        return false;
    }
    return try_soname(p, need, need->name, RUNG_SAME_SONAME);
}

static bool climb(struct planner *p, struct need *need);

static bool by_unversioned_name(struct planner *p, struct need *need)
{
    if (need->closed || !catalog_is_link_name(need->name))
        return false;

    const struct libname *soname = unversioned_meaning(p, need);

    if (soname) {
        const struct section *own = need->rule;
        struct section *rule = arena_new(p->arena, struct section);

        /* The conditions of a rule for either name hold. */
        *rule = *plan_rule(p, soname->full, edge_needer(p->snapshot, need->edge));
        for (enum config_key key = KEY_REQUIRE; key <= KEY_MIN_VERSION; key++)
            if (own->values[key])
                rule->values[key] = own->values[key];
        need->name = need->refusal.install = soname;
        need->rule = rule;
        if (climb(p, need))
            return true;
    }
    need->closed = true;
    return false;
}

static bool by_newer_major(struct planner *p, struct need *need)
{
    const struct libname *name = need->name;

    if (need->closed || need->real_copy || !name->library || !*name->version ||
        catalog_is_file_name(name))
        return false;

    struct candidates *candidates = candidates_begin(p, need, name, true);

    candidates->copies.query.lowest_major = true;
    for (const struct copy *copy; (copy = candidates_next(candidates));) {
        if (streq(copy->name->soname, name->soname))
            continue;
        if (version_compare(copy->name->version, name->version) < 0) {
            candidate_reject(p, need, copy, WEIGHT_IRRELEVANT, "an older major");
        } else if (!need->basis && evidence_of_probe(p, need, copy->name)) {
            leave_probe(need);
            return false;
        } else if (candidate_try(p, need, copy, RUNG_NEWER_MAJOR)) {
            return true;
        }
    }
    return false;
}

static bool climb(struct planner *p, struct need *need)
{
    if (config_flag(need->rule, KEY_DENY)) {
        need->refusal.reason = text_format(p->arena, "denied by the rule at %s",
                                           config_origin(p->arena, need->rule->values[KEY_DENY]));
        return false;
    }
    return by_rule(p, need) || by_same_soname(p, need) || by_unversioned_name(p, need) ||
           by_newer_major(p, need);
}

/* With a newer copy on the machine, the cure is the order of loading, not an install. */
static void point_to_newer(struct planner *p, struct need *need)
{
    struct refusal *refusal = &need->refusal;
    struct candidates *candidates = candidates_begin(p, need, need->name, false);
    const char *loaded = package_version(p->machine, refusal->found);

    for (const struct copy *copy; (copy = candidates_next(candidates));) {
        if (version_compare(package_version(p->machine, copy->object), loaded) > 0 &&
            !flaw_find(p->machine, p->snapshot, copy)) {
            refusal->reason =
                text_format(p->arena, "%s; to load the newer one first, add %s to LD_PRELOAD",
                            refusal->reason, text_quote(p->arena, object_real_path(copy->object)));
            refusal->install = NULL;
            return;
        }
    }
}

/* Whether another library could solve the problem at all. */
static bool is_open(struct planner *p, const struct problem *problem, struct need *need)
{
    const struct edge *edge = problem->edge;
    struct refusal *refusal = &need->refusal;
    bool ours = need->name->library || need->rule->name;

    if (config_flag(&machine_config(p->machine)->settings, KEY_DISABLE)) {
        refusal->reason = "cudashim is disabled";
        return false;
    }
    if (problem->kind >= PROBLEM_UNDEFINED || edge->step) {
        refusal->quiet = !p->plan->steps.n && problem->kind != PROBLEM_LIMIT;
        return false;
    }
    if (edge->to && edge->to->object->loaded) {
        refusal->reason = "a copy that is loaded cannot be replaced";
        if (ours)
            point_to_newer(p, need);
        refusal->quiet = !ours;
        return false;
    }
    return ours || (edge->from && edge->from->supplied);
}

static void qualify_install(struct planner *p, const struct need *need, struct refusal *refusal)
{
    struct object *similar = refusal->found ? refusal->found : refusal->candidate;

    if (!refusal->generation)
        refusal->generation = evidence_generation(p, need->evidence);
    if (!refusal->generation && similar)
        refusal->generation = package_generation(p->machine, similar);
    if (refusal->install == need->name)
        refusal->minimum = config_text(need->rule, KEY_MIN_VERSION);
}

bool ladder_climb(struct planner *p, const struct problem *problem, struct refusal *refusal)
{
    const struct edge *edge = problem->edge;
    struct object *needer = edge_needer(p->snapshot, edge);
    struct need *need = arena_new(p->arena, struct need);

    need->edge = edge;
    need->name = catalog_name(&p->machine->catalog, edge->name);
    need->rule = plan_rule(p, edge->name, needer);
    need->evidence = edge->from ? needer : evidence_source(p, needer);
    need->refusal = (struct refusal){
        .name = edge->name,
        .kind = problem->kind,
        .problem = problem->text,
        .needer = need->evidence || !p->snapshot->loaded.n ? needer : p->snapshot->loaded.at[0],
        .found = edge->to ? edge->to->object : edge->unloadable,
        .quiet = true,
        .install =
            problem->kind < PROBLEM_UNDEFINED && !strchr(edge->name, '/') ? need->name : NULL,
    };
    if (is_open(p, problem, need) && climb(p, need))
        return true;
    *refusal = need->refusal;
    if (refusal->install && refusal->install->library)
        qualify_install(p, need, refusal);
    return false;
}
