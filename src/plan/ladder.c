/* The ladder: what may stand for a name that failed, in order of preference. */
#include "plan/planner.h"

/* What a rung makes of a need. */
enum progress {
    GO_ON, /* to the next rung */
    SOLVED,
    GIVEN_UP,
};

static enum progress climb(struct planner *p, struct need *need);

static bool try_soname(struct planner *p, struct need *need, const struct libname *name,
                       enum rung rung)
{
    struct shortlist *list = shortlist_begin(p, need, name, SHORTLIST_SONAME);

    for (const struct copy *copy; (copy = shortlist_next(list));)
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

/* Whether the name ends in ".so", and is not itself a soname that the catalog knows. */
static bool is_unversioned(const struct libname *name)
{
    return name->library ? catalog_is_link_name(name) : text_ends(name->full, ".so");
}

static enum progress by_denial(struct planner *p, struct need *need)
{
    if (!config_flag(need->rule, KEY_DENY))
        return GO_ON;
    need->refusal.reason = text_format(p->arena, "denied by the rule at %s",
                                       config_origin(p->arena, need->rule->values[KEY_DENY]));
    need->refusal.install = NULL;
    need->refusal.quiet = true;
    return GIVEN_UP;
}

/* An extension that gets a host's handles must give them to the library that made them. */
static enum progress by_host(struct planner *p, struct need *need)
{
    struct refusal *refusal = &need->refusal;
    struct binding binding =
        is_unversioned(need->name)
            ? (struct binding){0}
            : extension_binding(p->s, p->closure, refusal->asker.object, need->name);

    /* glibc has one object for one name. */
    if (!binding.soname || streq(binding.soname->full, need->name->full))
        return GO_ON;
    if (version_compare(binding.soname->version, need->name->version) >= 0 &&
        try_soname(p, need, binding.soname, RUNG_HOST))
        return SOLVED;
    if (!refusal->candidate)
        refusal->reason = text_format(p->arena, "the handles are for %s", binding.soname->full);
    refusal->problem.kind = PROBLEM_HOST_HANDLE;
    refusal->problem.host = binding.host;
    refusal->install = NULL;
    refusal->rule = NULL;
    refusal->quiet = false;
    return GIVEN_UP;
}

static enum progress by_rule(struct planner *p, struct need *need)
{
    const struct vec *choices = config_list(need->rule, KEY_USE);
    const struct libname *name = need->name;
    const char *origin = choices->n ? config_origin(p->arena, need->rule->values[KEY_USE]) : NULL;

    /* The table applies to the version that the caller has in mind, by whatever name it asks. */
    if (choices->n && catalog_is_link_name(name)) {
        const struct libname *shown = unversioned_shown(p, need);

        need->name = shown ? shown : name;
    }
    vec_each(const char, choice, choices) {
        if (*choice == '/' ? try_path(p, need, choice)
                           : try_soname(p, need, catalog_name(p->machine, choice), RUNG_RULE))
            return SOLVED;
        if (!need->passed_over)
            need->passed_over =
                text_format(p->arena, "the rule at %s names %s, which was passed over: %s", origin,
                            choice, need->weight ? need->refusal.reason : "not found");
    }
    need->name = name;
    if (choices->n && !need->weight) {
        need->refusal.quiet = false;
        need->refusal.reason =
            text_format(p->arena, "nothing that the rule at %s names exists", origin);
    }
    /* Only a rule redirects a path. */
    return strchr(need->edge->name, '/') ? GIVEN_UP : GO_ON;
}

static enum progress leave_probe(struct need *need)
{
    need->refusal = (struct refusal){
        .problem = need->refusal.problem,
        .asker = need->refusal.asker,
        .reason = "the caller is asking which version exists",
        .quiet = true,
    };
    return GIVEN_UP;
}

/* A host that fails to load takes its wheels, whatever else there is. */
static bool try_hosts_wheel(struct planner *p, struct need *need)
{
    if (!need->edge->from || need->skipped_tiers || !extension_host_falls_back(p->s))
        return false;
    need->skipped_tiers = ~TIERS_WHEELS;

    bool solved = try_soname(p, need, need->name, RUNG_SAME_SONAME);

    need->skipped_tiers = 0;
    return solved;
}

static enum progress by_same_soname(struct planner *p, struct need *need)
{
    if (catalog_is_link_name(need->name))
        return GO_ON;
    if (try_hosts_wheel(p, need))
        return SOLVED;

    bool may_probe =
        !need->edge->from && !need->basis && need->name->library && !need->refusal.problem.loads;
    enum reach reach = may_probe ? probe_reach(p->s, need->edge, need->name) : REACH_EVERYWHERE;

    if (reach == REACH_SELECTED)
        need->skipped_tiers = ~TIERS_SELECTED;
    if (reach != REACH_NOWHERE && try_soname(p, need, need->name, RUNG_SAME_SONAME))
        return SOLVED;
    return reach == REACH_EVERYWHERE ? GO_ON : leave_probe(need);
}

static enum progress by_unversioned_name(struct planner *p, struct need *need)
{
    if (!is_unversioned(need->name) || (!need->name->library && need->edge->from))
        return GO_ON;
    if (!need->name->library && need->rule->name)
        return GIVEN_UP; /* Only `use` says what a name outside the catalog means. */

    const struct libname *soname = unversioned_meaning(p, need);

    if (!soname)
        return GIVEN_UP;

    const struct section *own = need->rule;
    struct section *rule = arena_new(p->arena, struct section);

    /* The conditions of a rule for either name hold. */
    *rule = *asker_rule(p->s, need->edge, soname->full);
    config_merge(rule, &(struct section){.values[KEY_REQUIRE] = own->values[KEY_REQUIRE],
                                         .values[KEY_MIN_VERSION] = own->values[KEY_MIN_VERSION]});
    need->name = need->refusal.install = soname;
    need->rule = rule;
    return climb(p, need);
}

static enum progress by_newer_major(struct planner *p, struct need *need)
{
    const struct libname *name = need->name;

    /* A load that works is not worth a substitute. */
    if (need->real_copy || !name->library || !*name->version || catalog_is_file_name(name) ||
        (need->refusal.problem.loads && need->refusal.problem.kind != PROBLEM_TOO_OLD))
        return GIVEN_UP;

    struct shortlist *list = shortlist_begin(p, need, name, SHORTLIST_NEWER);

    for (const struct copy *copy; (copy = shortlist_next(list));) {
        if (streq(copy->name->soname, name->soname))
            continue;
        if (version_major(copy->name->version) < version_major(name->version))
            shortlist_reject(p, need, copy, WEIGHT_IRRELEVANT, "an older major");
        else if (!need->basis && probe_goes_on_to(p->s, need->edge, copy->name))
            return leave_probe(need);
        else if (candidate_try(p, need, copy, RUNG_NEWER_MAJOR))
            return SOLVED;
    }
    return GIVEN_UP;
}

static enum progress climb(struct planner *p, struct need *need)
{
    enum progress (*const rungs[])(struct planner *, struct need *) = {
        by_denial, by_host, by_rule, by_same_soname, by_unversioned_name, by_newer_major};
    enum progress progress = GO_ON;

    for (size_t i = 0; i < ARRAY_SIZE(rungs) && progress == GO_ON; i++)
        progress = rungs[i](p, need);
    return progress;
}

/* A sound copy that is newer than the loaded one, or NULL. */
static struct object *find_newer(struct planner *p, const struct need *need)
{
    struct copies copies = {p->machine, p->s->process,
                            .query = {need->name, .asker = need->refusal.asker.path,
                                      .asker_dirs = edge_dirs(p->s, need->edge)}};
    const struct copy *copy = judge_next_newer(&copies, need->refusal.problem.found);

    return copy ? copy->object : NULL;
}

/* Whether another library could solve the problem at all. If not, completes the refusal. */
static bool may_climb(struct planner *p, struct need *need)
{
    struct refusal *refusal = &need->refusal;
    const struct problem *problem = &refusal->problem;
    const struct edge *edge = need->edge;
    struct object *asker = refusal->asker.object;
    bool ours = need->name->library || need->rule->name;

    if (config_flag(&machine_config(p->machine)->settings, KEY_DISABLE)) {
        refusal->reason = "cudashim is disabled";
        return false;
    }
    if (problem_is_beyond_copies(problem) || edge->step) {
        refusal->quiet = !p->plan->steps.n && problem->kind != PROBLEM_LIMIT && !problem->host;
        return false;
    }
    /* Only dlopen can be answered with another library than the one that has the name. */
    if (problem->found && problem->found->loaded &&
        (edge->from || problem->kind != PROBLEM_HOST_HANDLE)) {
        refusal->reason = "a copy that is loaded cannot be replaced";
        refusal->newer = ours ? find_newer(p, need) : NULL;
        refusal->quiet = !ours;
        return false;
    }
    return ours ||
           (edge->from ? edge->from->supplied : asker && object_name(p->machine, asker)->library);
}

/* Whether the asker cannot do without the name, as opposed to trying it. */
static bool is_required(struct planner *p, const struct need *need)
{
    const struct libname *name = need->name;
    struct object *asker = need->refusal.asker.object;

    if (!name->library || name->library->driver)
        return false;
    if (need->edge->from)
        return true;
    if (!edge_joins_siblings(p->s, need->edge) || !*name->version || catalog_is_file_name(name))
        return false;

    /* A wheel's private copy of a library comes with none of its parts. */
    const struct libname *whole = object_name(p->machine, asker);
    struct vec parts = catalog_parts(p->machine, whole, whole->library->parts);

    return whole->hashed || vec_has(&parts, name->stem);
}

bool ladder_climb(struct planner *p, const struct problem *problem, struct refusal *refusal)
{
    const struct edge *edge = problem->edge;
    struct need *need = arena_new(p->arena, struct need);

    need->edge = edge;
    need->name = catalog_name(p->machine, edge->name);
    need->rule = asker_rule(p->s, edge, edge->name);
    need->refusal.problem = *problem;
    need->refusal.asker = asker_of(p->s, edge);
    need->refusal.quiet = !is_required(p, need) && !problem->loads;
    if (!problem_is_beyond_copies(problem) && !problem->host && !strchr(edge->name, '/'))
        need->refusal.install = need->name;
    if (problem->kind == PROBLEM_HOST_WHEEL)
        need->skipped_tiers = ~TIERS_WHEELS;
    if (may_climb(p, need) && climb(p, need) == SOLVED)
        return true;
    *refusal = need->refusal;
    if (refusal->install && framework_copy(p, refusal->install).file)
        refusal->install = NULL;
    if (refusal->install == need->name)
        refusal->minimum = config_text(need->rule, KEY_MIN_VERSION);
    return false;
}
