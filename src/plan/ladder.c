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
    need->error.reason = text_format(p->arena, "denied by the rule at %s",
                                     config_origin(p->arena, need->rule->values[KEY_DENY]));
    need->error.install = NULL;
    need->error.quiet = true;
    return GIVEN_UP;
}

/* An extension that gets a framework's handles must give them to the library that made them. */
static enum progress by_framework(struct planner *p, struct need *need)
{
    struct load_error *error = &need->error;
    struct binding binding =
        is_unversioned(need->name)
            ? (struct binding){0}
            : extension_binding(p->s, p->closure, error->caller.object, need->name);

    /* glibc has one object for one name. */
    if (!binding.soname || streq(binding.soname->full, need->name->full))
        return GO_ON;
    if (version_compare(binding.soname->version, need->name->version) >= 0 &&
        try_soname(p, need, binding.soname, RUNG_FRAMEWORK))
        return SOLVED;
    if (!error->candidate)
        error->reason = text_format(p->arena, "the handles are for %s", binding.soname->full);
    error->problem.kind = PROBLEM_FRAMEWORK_HANDLE;
    error->problem.framework = binding.framework;
    error->install = NULL;
    error->rule = NULL;
    error->quiet = false;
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
                            choice, need->weight ? need->error.reason : "not found");
    }
    need->name = name;
    if (choices->n && !need->weight) {
        need->error.quiet = false;
        need->error.reason =
            text_format(p->arena, "nothing that the rule at %s names exists", origin);
    }
    /* Only a rule redirects a path. */
    return strchr(need->edge->name, '/') ? GIVEN_UP : GO_ON;
}

static enum progress leave_probe(struct need *need)
{
    need->error = (struct load_error){
        .problem = need->error.problem,
        .caller = need->error.caller,
        .reason = "the caller is asking which version exists",
        .quiet = true,
    };
    return GIVEN_UP;
}

/* After a failed load, PyTorch would open its own wheels. So try those before any other copy. */
static bool try_framework_wheel(struct planner *p, struct need *need)
{
    if (!need->edge->from || need->skipped_tiers || !extension_framework_falls_back(p->s))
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
    if (try_framework_wheel(p, need))
        return SOLVED;

    bool may_probe =
        !need->edge->from && !need->basis && need->name->library && !need->error.problem.loads;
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
    *rule = *caller_rule(p->s, need->edge, soname->full);
    config_merge(rule, &(struct section){.values[KEY_REQUIRE] = own->values[KEY_REQUIRE],
                                         .values[KEY_MIN_VERSION] = own->values[KEY_MIN_VERSION]});
    need->name = need->error.install = soname;
    need->rule = rule;
    return climb(p, need);
}

static enum progress by_newer_major(struct planner *p, struct need *need)
{
    const struct libname *name = need->name;

    /* Never replace a copy that loads, or a real one that exists, by another major. */
    if (need->real_copy || !name->library || !*name->version || catalog_is_file_name(name) ||
        (need->error.problem.loads && need->error.problem.kind != PROBLEM_TOO_OLD))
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
        by_denial, by_framework, by_rule, by_same_soname, by_unversioned_name, by_newer_major};
    enum progress progress = GO_ON;

    for (size_t i = 0; i < ARRAY_SIZE(rungs) && progress == GO_ON; i++)
        progress = rungs[i](p, need);
    return progress;
}

/* A valid copy that is newer than the loaded one, or NULL. */
static struct object *find_newer(struct planner *p, const struct need *need)
{
    struct copies copies = {p->machine, p->s->process,
                            .query = {need->name, .caller = need->error.caller.path,
                                      .caller_dirs = edge_dirs(p->s, need->edge)}};
    const struct copy *copy = judge_next_newer(&copies, need->error.problem.found);

    return copy ? copy->object : NULL;
}

/* Whether another library could solve the problem at all. If not, completes the error. */
static bool may_climb(struct planner *p, struct need *need)
{
    struct load_error *error = &need->error;
    const struct problem *problem = &error->problem;
    const struct edge *edge = need->edge;
    struct object *caller = error->caller.object;
    bool ours = need->name->library || need->rule->name;

    if (config_flag(&machine_config(p->machine)->settings, KEY_DISABLE)) {
        error->reason = "cudashim is disabled";
        return false;
    }
    if (problem_is_beyond_copies(problem) || edge->remap) {
        error->quiet = !p->plan->remaps.n && problem->kind != PROBLEM_LIMIT && !problem->framework;
        return false;
    }
    /* Only dlopen can be answered with another library than the one that has the name. */
    if (problem->found && problem->found->loaded &&
        (edge->from || problem->kind != PROBLEM_FRAMEWORK_HANDLE)) {
        error->reason = "a copy that is loaded cannot be replaced";
        error->newer = ours ? find_newer(p, need) : NULL;
        error->quiet = !ours;
        return false;
    }
    return ours ||
           (edge->from ? edge->from->supplied : caller && object_name(p->machine, caller)->library);
}

/* Whether the caller cannot do without the name, as opposed to trying it. */
static bool is_required(struct planner *p, const struct need *need)
{
    const struct libname *name = need->name;
    struct object *caller = need->error.caller.object;

    if (!name->library || name->library->driver)
        return false;
    if (need->edge->from)
        return true;
    if (!edge_joins_siblings(p->s, need->edge) || !*name->version || catalog_is_file_name(name))
        return false;

    /* Wheels that bundle a hashed copy leave out its parts, so it needs whichever it asks for. */
    const struct libname *whole = object_name(p->machine, caller);
    struct vec parts = catalog_parts(p->machine, whole, whole->library->parts);

    return whole->hashed || vec_has(&parts, name->stem);
}

bool ladder_climb(struct planner *p, const struct problem *problem, struct load_error *error)
{
    const struct edge *edge = problem->edge;
    struct need *need = arena_new(p->arena, struct need);

    need->edge = edge;
    need->name = catalog_name(p->machine, edge->name);
    need->rule = caller_rule(p->s, edge, edge->name);
    need->error.problem = *problem;
    need->error.caller = caller_of(p->s, edge);
    need->error.quiet = !is_required(p, need) && !problem->loads;
    if (!problem_is_beyond_copies(problem) && !problem->framework && !strchr(edge->name, '/'))
        need->error.install = need->name;
    if (problem->kind == PROBLEM_FRAMEWORK_WHEEL)
        need->skipped_tiers = ~TIERS_WHEELS;
    if (may_climb(p, need) && climb(p, need) == SOLVED)
        return true;
    *error = need->error;
    if (error->install && framework_copy(p, error->install).file)
        error->install = NULL;
    if (error->install == need->name)
        error->minimum = config_text(need->rule, KEY_MIN_VERSION);
    return false;
}
