/* Judges one copy as the answer to one need. */
#include "plan/planner.h"

enum {
    MAX_ATTEMPTS = 2000, /* candidates that need candidates could multiply */
    MAX_NESTING = 16,    /* bounds the planner's stack */
};

/* Why the table or the machine forbids the remap whatever its target exports, or NULL. */
static const char *forbidden(struct planner *p, const struct remap *remap)
{
    if (!remap->pair)
        return NULL;
    if (remap->pair->policy == ABI_NEVER)
        return text_format(p->arena, "incompatible ABI (%s)", remap->pair->reason);
    if (remap->rung != RUNG_NEWER_MAJOR)
        return NULL;
    return judge_copy(p->machine, p->s->process, remap->target, EVERY_GPU).text;
}

/* Why the user must allow this substitute with a rule, or NULL. */
static const char *needs_consent(struct planner *p, const struct remap *remap)
{
    if (!remap->pair || remap->rung == RUNG_RULE)
        return NULL;
    if (remap->pair->policy == ABI_UNKNOWN)
        return "its ABI has not been compared";
    if (remap->pair->policy == ABI_OPT_IN)
        return text_format(p->arena, "not substituted by default (%s)", remap->pair->reason);
    return config_flag(&machine_config(p->machine)->settings, KEY_SUBSTITUTE) ? NULL
                                                                              : "substitute = no";
}

/* The symbol version that importers ask for and the target lacks. NVIDIA's is the soname. */
static const char *version_to_add(struct planner *p, const struct remap *remap)
{
    struct elf *target = remap->target->elf;

    vec_each(const struct edge, edge, &p->closure->edges) {
        if (edge->remap != remap || !edge->from)
            continue;

        const struct vec *versions = elf_versions(edge->from->object->elf);

        vec_each(const struct elf_version, version, versions)
            if (version->file && streq(version->file, remap->name) &&
                !elf_defines_version(target, version->name))
                return version->name;
    }
    return elf_defines_version(target, remap->soname->soname) ? NULL : remap->soname->soname;
}

/*
 * Guards the functions that differ in `provider`, which is NULL if the plan does not have its file.
 */
static void add_guards(struct planner *p, struct remap *remap, const struct abi_pair *pair,
                       struct elf *provider)
{
    bool own = provider == remap->target->elf;

    vec_each(const char, function, &pair->changed)
        if (own || !provider || elf_find(provider, function, NULL))
            vec_add(p->arena, &remap->guards, function);
    vec_each(const struct alias_filter, row, &pair->filters) {
        struct alias_filter *filter = arena_dup(p->arena, row, sizeof(*row));

        filter->provider = provider;
        if (provider && alias_can_filter(provider, row->function))
            vec_push(p->arena, &remap->filters, filter);
        else if (!provider || elf_find(provider, row->function, NULL))
            vec_add(p->arena, &remap->guards, row->function);
    }
}

/* dlsym on a library's handle also searches what it needs, such as its siblings. */
static void guard_siblings(struct planner *p, struct remap *remap)
{
    vec_each(const char, needed, &remap->target->elf->needed) {
        const struct libname *sibling = catalog_name(p->machine, needed);

        if (!catalog_related(remap->soname, catalog_name(p->machine, sibling->soname)))
            continue;

        const struct libname *old =
            catalog_compose(p->machine, sibling->stem, remap->soname->version);
        const struct edge *edge = map_get(&p->closure->resolved, needed);
        const struct object *provider =
            edge ? edge->to->object : loader_loaded(p->s->process, needed, false);

        add_guards(p, remap, abi_find(p->machine, old, sibling), provider ? provider->elf : NULL);
    }
}

static const char *describe_failure(struct planner *p, const struct remap *remap,
                                    const struct load_error *failure)
{
    const struct problem *problem = &failure->problem;
    const char *name = problem->edge->name, *why = failure->reason ? failure->reason : "not found";

    if (problem->text && problem->found == remap->target)
        return problem->text;
    if (problem->text)
        return text_format(p->arena, "needs %s, and %s %s", name, object_real_path(problem->found),
                           problem->text);
    if (failure->candidate)
        return text_format(p->arena, "needs %s, and not %s: %s", name, failure->candidate->path,
                           why);
    return text_format(p->arena, "needs %s: %s", name, why);
}

/* Adds the remap and completes the plan below it. Returns why that cannot be done, or NULL. */
static const char *attempt(struct planner *p, struct remap *remap, struct load_error *failure)
{
    if (++p->attempts > MAX_ATTEMPTS || p->nesting >= MAX_NESTING)
        return "past the limit on candidates that need further candidates";
    vec_push(p->arena, &p->plan->remaps, remap);
    p->closure = closure_build(p->s, &p->plan->remaps);
    if (remap->pair) {
        remap->version = version_to_add(p, remap);
        add_guards(p, remap, remap->pair, remap->target->elf);
    }

    p->nesting++;
    bool complete = plan_complete(p, remap, failure);
    p->nesting--;

    if (!complete)
        return describe_failure(p, remap, failure);
    if (remap->pair)
        guard_siblings(p, remap);
    if (p->s->request->no_alias && remap_needs_alias(remap))
        return text_format(p->arena, "needs an alias, which cannot be made: %s",
                           p->s->request->no_alias);
    return NULL;
}

/*
 * The substitute's own handle does not answer to the version that the caller would name. An alias
 * does, but dlinfo and dladdr then show the alias, so it is only for a caller that uses neither.
 */
static bool looks_up_by_version(const struct request *request)
{
    const struct elf *caller = request->caller ? request->caller->elf : NULL;

    return caller && !request->no_alias && elf_imports_name(caller, "dlvsym") &&
           !elf_imports_name(caller, "dlinfo") && !elf_imports_name(caller, "dladdr");
}

/* Whether glibc itself must know the file by the name that is asked for. */
static bool needs_the_name(const struct request *request, const struct need *need, bool crosses)
{
    if (need->edge->from)
        return true;
    if (strchr(need->edge->name, '/'))
        return false;
    return request->direct || (crosses && !need->basis && looks_up_by_version(request));
}

static struct remap *make_remap(struct planner *p, const struct need *need, const struct copy *copy,
                                enum rung rung)
{
    struct remap *remap = arena_new(p->arena, struct remap);
    const struct edge *edge = need->edge;
    bool crosses =
        !streq(copy->name->soname, need->name->soname) &&
        !(catalog_is_link_name(need->name) && copy->name->library == need->name->library);

    remap->name = edge->name;
    remap->soname = need->name;
    remap->target = copy->object;
    remap->problem = need->error.problem;
    remap->caller = need->error.caller.name;
    remap->rung = rung;
    remap->tier = copy->tier;
    remap->otherwise = arena_dup(p->arena, &need->error, sizeof(need->error));
    remap->pair = crosses ? abi_find(p->machine, need->name, copy->name) : NULL;
    remap->basis =
        rung == RUNG_RULE ? config_origin(p->arena, need->rule->values[KEY_USE]) : need->basis;
    remap->passed_over = need->passed_over;
    remap->linked = needs_the_name(p->s->request, need, crosses);
    return remap;
}

/* Why the user's rule, or what is settled already, excludes the target; or NULL. */
static const char *excluded(struct planner *p, const struct need *need, struct object *target)
{
    const char *soname = target->elf->soname;
    struct object *twin =
        soname && !target->loaded ? loader_loaded(p->s->process, soname, false) : NULL;
    const char *reason = problems_too_old(p, need->rule, target, false);

    vec_each(const char, symbol, config_list(need->rule, KEY_REQUIRE))
        if (!elf_find(target->elf, symbol, NULL))
            return text_format(p->arena, "lacks %s", symbol);
    if (reason)
        return reason;
    if (twin && !fs_same(p->arena, object_real_path(twin), target->path))
        return text_format(p->arena, "another copy is loaded: %s", object_real_path(twin));
    vec_each(const struct remap, remap, &p->plan->remaps)
        if (soname && remap->target->elf != target->elf && object_has_soname(remap->target, soname))
            return text_format(p->arena, "another copy is planned: %s", remap->target->path);
    return NULL;
}

/* Why the remap would take a soname that is a framework's, or NULL. */
static const char *displaces_framework(struct planner *p, const struct remap *remap)
{
    const char *names[] = {remap->target->elf->soname, remap->linked ? remap->name : NULL};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!names[i] || !framework_is_displaced(p, names[i], remap->target))
            continue;

        struct framework_copy own = framework_copy(p, catalog_name(p->machine, names[i]));

        return text_format(p->arena, "%s needs its own copy, %s",
                           report_framework(p->machine, own.framework), object_real_path(own.file));
    }
    return NULL;
}

/* Makes the checks that need no closure. Returns the remap to attempt, or NULL. */
static struct remap *vet(struct planner *p, struct need *need, const struct copy *copy,
                         enum rung rung)
{
    const char *reason = judge_candidate(p->machine, p->s->process, copy);

    /* Without a kernel driver it would only make the program believe in a GPU. */
    if (copy->tier == TIER_COMPAT && !driver_kernel(p->machine)) {
        shortlist_record(p, need, copy, "no kernel driver is loaded");
        return NULL;
    }
    if (reason) {
        shortlist_reject(p, need, copy, WEIGHT_FLAWED, reason);
        return NULL;
    }

    struct remap *remap = make_remap(p, need, copy, rung);

    if ((reason = forbidden(p, remap))) {
        shortlist_reject(p, need, copy, WEIGHT_FORBIDDEN, reason);
        return NULL;
    }
    /* What was fetched for something else must not take away a substitute that works. */
    need->real_copy |= !remap->pair && !(1U << copy->tier & TIERS_STORES) &&
                       !problems_too_old(p, need->rule, copy->object, false);
    /* Skip the sibling test for the framework's own library, which already has its siblings. */
    if ((reason = excluded(p, need, copy->object)) || (reason = displaces_framework(p, remap)) ||
        (rung != RUNG_FRAMEWORK && (reason = siblings_objection(p, need, copy->object)))) {
        shortlist_reject(p, need, copy, WEIGHT_TRIED, reason);
        return NULL;
    }
    return remap;
}

bool candidate_try(struct planner *p, struct need *need, const struct copy *copy, enum rung rung)
{
    struct remap *remap = vet(p, need, copy, rung);

    if (!remap)
        return false;

    size_t remaps_before = p->plan->remaps.n;
    struct closure *closure_before = p->closure;
    struct load_error *failure = arena_new(p->arena, struct load_error);
    const char *reason = attempt(p, remap, failure), *consent = needs_consent(p, remap);

    if (!reason && !consent) {
        shortlist_record(p, need, copy, NULL);
        return true;
    }
    p->plan->remaps.n = remaps_before;
    p->closure = closure_before;

    /* The candidate was tried before asking for consent, so a rule is advised only if it works. */
    if (!shortlist_reject(p, need, copy, reason ? WEIGHT_TRIED : WEIGHT_ONE_RULE_AWAY,
                          reason ? reason : consent))
        return false;
    need->error.rule = reason ? NULL : copy->name->soname;
    /* A real copy that lacks another library needs only that one installed. */
    if (!remap->pair && failure->install && failure->install->library &&
        failure->problem.found != copy->object) {
        need->error.install = failure->install;
        need->error.install_for = failure->install_for ? failure->install_for : copy->object;
    }
    return false;
}
