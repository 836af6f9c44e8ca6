/* Judges one copy as the answer to one need. */
#include "plan/planner.h"

enum {
    MAX_ATTEMPTS = 2000, /* candidates that need candidates could multiply */
    MAX_NESTING = 16,    /* bounds the planner's stack */
};

/* Why the table or the machine forbids the step whatever its target exports, or NULL. */
static const char *forbidden(struct planner *p, const struct step *step)
{
    if (!step->pair)
        return NULL;
    if (step->pair->policy == ABI_NEVER)
        return text_format(p->arena, "incompatible ABI (%s)", step->pair->reason);
    if (step->rung != RUNG_NEWER_MAJOR)
        return NULL;
    return judge_copy(p->machine, p->s->process, step->target, EVERY_GPU).text;
}

/* Why crossing takes a rule, or NULL. */
static const char *needs_consent(struct planner *p, const struct step *step)
{
    if (!step->pair || step->rung == RUNG_RULE)
        return NULL;
    if (step->pair->policy == ABI_UNKNOWN)
        return "its ABI has not been compared";
    if (step->pair->policy == ABI_OPT_IN)
        return text_format(p->arena, "not substituted by default (%s)", step->pair->reason);
    return config_flag(&machine_config(p->machine)->settings, KEY_SUBSTITUTE) ? NULL
                                                                              : "substitute = no";
}

/* The symbol version that importers ask for and the target lacks. NVIDIA's is the soname. */
static const char *version_to_add(struct planner *p, const struct step *step)
{
    struct elf *target = step->target->elf;

    vec_each(const struct edge, edge, &p->closure->edges) {
        if (edge->step != step || !edge->from)
            continue;

        const struct vec *versions = elf_versions(edge->from->object->elf);

        vec_each(const struct elf_version, version, versions)
            if (version->file && streq(version->file, step->name) &&
                !elf_defines_version(target, version->name))
                return version->name;
    }
    return elf_defines_version(target, step->soname->soname) ? NULL : step->soname->soname;
}

/* Keeps callers from what differs in `provider`, which is NULL if it is not among the plan's files.
 */
static void add_guards(struct planner *p, struct step *step, const struct abi_pair *pair,
                       struct elf *provider)
{
    bool own = provider == step->target->elf;

    vec_each(const char, function, &pair->changed)
        if (own || !provider || elf_find(provider, function, NULL))
            vec_add(p->arena, &step->guards, function);
    vec_each(const struct alias_filter, row, &pair->filters) {
        struct alias_filter *filter = arena_dup(p->arena, row, sizeof(*row));

        filter->provider = provider;
        if (provider && alias_can_filter(provider, row->function))
            vec_push(p->arena, &step->filters, filter);
        else if (!provider || elf_find(provider, row->function, NULL))
            vec_add(p->arena, &step->guards, row->function);
    }
}

/* dlsym on a library's handle also searches what it needs, such as its siblings. */
static void guard_siblings(struct planner *p, struct step *step)
{
    vec_each(const char, needed, &step->target->elf->needed) {
        const struct libname *sibling = catalog_name(p->machine, needed);

        if (!catalog_related(step->soname, catalog_name(p->machine, sibling->soname)))
            continue;

        const struct libname *old =
            catalog_compose(p->machine, sibling->stem, step->soname->version);
        const struct edge *edge = map_get(&p->closure->resolved, needed);
        const struct object *provider =
            edge ? edge->to->object : loader_loaded(p->s->process, needed, false);

        add_guards(p, step, abi_find(p->machine, old, sibling), provider ? provider->elf : NULL);
    }
}

static const char *describe_failure(struct planner *p, const struct step *step,
                                    const struct refusal *failure)
{
    const struct problem *problem = &failure->problem;
    const char *name = problem->edge->name, *why = failure->reason ? failure->reason : "not found";

    if (problem->text && problem->found == step->target)
        return problem->text;
    if (problem->text)
        return text_format(p->arena, "needs %s, and %s %s", name, object_real_path(problem->found),
                           problem->text);
    if (failure->candidate)
        return text_format(p->arena, "needs %s, and not %s: %s", name, failure->candidate->path,
                           why);
    return text_format(p->arena, "needs %s: %s", name, why);
}

/* Adds the step and completes the plan below it. Returns why that cannot be done, or NULL. */
static const char *attempt(struct planner *p, struct step *step, struct refusal *failure)
{
    if (++p->attempts > MAX_ATTEMPTS || p->nesting >= MAX_NESTING)
        return "past the limit on candidates that need further candidates";
    vec_push(p->arena, &p->plan->steps, step);
    p->closure = closure_build(p->s, &p->plan->steps);
    if (step->pair) {
        step->version = version_to_add(p, step);
        add_guards(p, step, step->pair, step->target->elf);
    }

    p->nesting++;
    bool complete = plan_complete(p, step, failure);
    p->nesting--;

    if (!complete)
        return describe_failure(p, step, failure);
    if (step->pair)
        guard_siblings(p, step);
    if (p->s->request->no_alias && step_needs_alias(step))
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

static struct step *make_step(struct planner *p, const struct need *need, const struct copy *copy,
                              enum rung rung)
{
    struct step *step = arena_new(p->arena, struct step);
    const struct edge *edge = need->edge;
    bool crosses =
        !streq(copy->name->soname, need->name->soname) &&
        !(catalog_is_link_name(need->name) && copy->name->library == need->name->library);

    step->name = edge->name;
    step->soname = need->name;
    step->target = copy->object;
    step->problem = need->refusal.problem;
    step->asker = need->refusal.asker.name;
    step->rung = rung;
    step->pair = crosses ? abi_find(p->machine, need->name, copy->name) : NULL;
    step->basis =
        rung == RUNG_RULE ? config_origin(p->arena, need->rule->values[KEY_USE]) : need->basis;
    step->passed_over = need->passed_over;
    step->linked = needs_the_name(p->s->request, need, crosses);
    return step;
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
    vec_each(const struct step, step, &p->plan->steps)
        if (soname && step->target->elf != target->elf && object_has_soname(step->target, soname))
            return text_format(p->arena, "another copy is planned: %s", step->target->path);
    return NULL;
}

/* Why the step would take a soname that is a framework's, or NULL. */
static const char *displaces_framework(struct planner *p, const struct step *step)
{
    const char *names[] = {step->target->elf->soname, step->linked ? step->name : NULL};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (!names[i] || !framework_is_displaced(p, names[i], step->target))
            continue;

        struct framework_copy own = framework_copy(p, catalog_name(p->machine, names[i]));

        return text_format(p->arena, "%s needs its own copy, %s",
                           report_host(p->machine, own.framework), object_real_path(own.file));
    }
    return NULL;
}

/* The checks that need no closure. Returns the step to attempt, or NULL. */
static struct step *vet(struct planner *p, struct need *need, const struct copy *copy,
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

    struct step *step = make_step(p, need, copy, rung);

    if ((reason = forbidden(p, step))) {
        shortlist_reject(p, need, copy, WEIGHT_FORBIDDEN, reason);
        return NULL;
    }
    need->real_copy |= !step->pair && !problems_too_old(p, need->rule, copy->object, false);
    /* A host's library goes with the host's siblings, whatever else the extension asks for. */
    if ((reason = excluded(p, need, copy->object)) || (reason = displaces_framework(p, step)) ||
        (rung != RUNG_HOST && (reason = siblings_objection(p, need, copy->object)))) {
        shortlist_reject(p, need, copy, WEIGHT_TRIED, reason);
        return NULL;
    }
    return step;
}

bool candidate_try(struct planner *p, struct need *need, const struct copy *copy, enum rung rung)
{
    struct step *step = vet(p, need, copy, rung);

    if (!step)
        return false;

    size_t steps_before = p->plan->steps.n;
    struct closure *closure_before = p->closure;
    struct refusal *failure = arena_new(p->arena, struct refusal);
    const char *reason = attempt(p, step, failure), *consent = needs_consent(p, step);

    if (!reason && !consent) {
        shortlist_record(p, need, copy, NULL);
        return true;
    }
    p->plan->steps.n = steps_before;
    p->closure = closure_before;

    /* Trying it first means that the rule which is then advised is one that works. */
    if (!shortlist_reject(p, need, copy, reason ? WEIGHT_TRIED : WEIGHT_ONE_RULE_AWAY,
                          reason ? reason : consent))
        return false;
    need->refusal.rule = reason ? NULL : copy->name->soname;
    /* A real copy that lacks another library needs only that one installed. */
    if (!step->pair && failure->install && failure->install->library &&
        failure->problem.found != copy->object) {
        need->refusal.install = failure->install;
        need->refusal.install_for = failure->install_for ? failure->install_for : copy->object;
    }
    return false;
}
