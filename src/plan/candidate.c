/* Judges one copy as the answer to one need. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/driver.h"
#include "search/flaw.h"
#include "search/loader.h"
#include "search/package.h"

enum {
    MAX_ATTEMPTS = 2000, /* candidates that need candidates could multiply */
    MAX_NESTING = 16,    /* keeps the planner within a small thread stack */
};

/* What costs nothing to reach comes first: what is loaded, or will be, or what glibc would find. */
static struct vec present_copies(struct planner *p, const struct need *need,
                                 const struct query *query)
{
    struct vec objects = {0}, present = {0};

    vec_extend(p->arena, &objects, &p->snapshot->loaded);
    vec_each(const struct node, node, &p->closure->nodes)
        if (!node->object->loaded && node != need->edge->to)
            vec_push(p->arena, &objects, node->object);
    if (!query->any_version && !streq(query->name->full, need->edge->name)) {
        struct object *found =
            edge_search(p->machine, p->snapshot,
                        &(struct edge){.from = need->edge->from, .name = query->name->full});

        if (found)
            vec_push(p->arena, &objects, found);
    }
    vec_each(struct object, object, &objects) {
        const char *soname = object->elf->soname ? object->elf->soname : path_base(object->path);

        if (text_after(soname, query->name->stem) && copies_wanted(p->machine, query, object) &&
            !(query->any_version && alias_target(object->elf)) &&
            /* Another wheel's private copy may lack its parts, and is no nearer than it lies. */
            !object_name(p->machine, object)->hashed)
            vec_push(p->arena, &present, object);
    }
    return present;
}

static unsigned preferred_generation(const struct query *query)
{
    return evidence_generation(query->context, query->needer);
}

struct candidates *candidates_begin(struct planner *p, const struct need *need,
                                    const struct libname *name, bool any_version)
{
    struct candidates *c = arena_new(p->arena, struct candidates);
    struct query *query = &c->copies.query;
    struct vec siblings = siblings_settled(p, need, need->name);

    c->planner = p;
    c->copies = (struct copies){.machine = p->machine, .snapshot = p->snapshot};
    *query = (struct query){
        .name = name,
        .any_version = any_version,
        .needer = need->evidence,
        .needer_dirs = edge_dirs(p->snapshot, need->edge),
        .generation = preferred_generation,
        .context = p,
    };
    if (need->edge->from && need->edge->from->supplied && !need->name->library)
        vec_push(p->arena, &siblings, need->edge->from->object);
    vec_each(struct object, sibling, &siblings)
        vec_add(p->arena, &query->given,
                path_dir(p->arena, fs_follow(p->arena, object_real_path(sibling))));
    c->present = present_copies(p, need, query);
    vec_extend(p->arena, &c->copies.seen, &c->present);
    return c;
}

const struct copy *candidates_next(struct candidates *c)
{
    if (c->next_present == c->present.n)
        return copies_next(&c->copies);

    struct copy *copy = arena_new(c->planner->arena, struct copy);

    copy->object = c->present.at[c->next_present++];
    copy->name = object_name(c->planner->machine, copy->object);
    copy->tier = TIER_COUNT;
    return copy;
}

static void record(struct planner *p, const struct need *need, const struct copy *copy,
                   const char *reason)
{
    struct verdict *verdict = arena_new(p->arena, struct verdict);
    const char *place = copy->object->loaded       ? "loaded"
                        : copy->tier == TIER_COUNT ? "found by the loader"
                                                   : places_tier_name(copy->tier);

    *verdict = (struct verdict){need->edge->name, copy->object, place, reason};
    vec_push(p->arena, &p->plan->verdicts, verdict);
}

bool candidate_reject(struct planner *p, struct need *need, const struct copy *copy,
                      enum weight weight, const char *reason)
{
    record(p, need, copy, reason);
    if ((int)weight <= need->weight)
        return false;
    need->weight = (int)weight;
    need->refusal.candidate = copy->object;
    need->refusal.reason = reason;
    need->refusal.quiet = weight == WEIGHT_IRRELEVANT && !need->edge->from;
    return true;
}

/* Why the table or the settings forbid crossing to `copy` whatever it exports, or NULL. */
static const char *forbidden(struct planner *p, const struct step *step)
{
    const struct abi_pair *pair = step->pair;

    if (pair && pair->policy == ABI_NEVER)
        return text_format(p->arena, "incompatible ABI (%s)", pair->reason);
    if (pair && pair->policy == ABI_UNKNOWN && step->rung != RUNG_RULE)
        return "its ABI has not been compared";
    return NULL;
}

/* Why crossing takes a rule, or NULL. */
static const char *needs_consent(struct planner *p, const struct step *step)
{
    if (!step->pair || step->rung == RUNG_RULE)
        return NULL;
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

/* dlsym on a library's handle also searches what it needs, such as its siblings. */
static void choose_guards(struct planner *p, struct step *step)
{
    struct catalog *catalog = &p->machine->catalog;

    vec_extend(p->arena, &step->guards, &step->pair->changed);
    vec_each(const char, needed, &step->target->elf->needed) {
        const struct libname *sibling = catalog_name(catalog, needed);

        if (!catalog_related(step->soname, catalog_name(catalog, sibling->soname)))
            continue;

        const struct libname *old = catalog_compose(catalog, sibling->stem, step->soname->version);
        const struct abi_pair *pair = abi_find(catalog, old, sibling);
        const struct edge *edge = map_get(&p->closure->resolved, needed);

        vec_each(const char, function, &pair->changed)
            if (!edge || elf_find(edge->to->object->elf, function, NULL))
                vec_add(p->arena, &step->guards, function);
    }
}

static const char *describe_failure(struct planner *p, const struct step *step,
                                    const struct refusal *failure)
{
    const char *why = failure->reason ? failure->reason : "not found";

    if (failure->problem && failure->found == step->target)
        return failure->problem;
    if (failure->problem)
        return text_format(p->arena, "needs %s, and %s %s", failure->name,
                           object_real_path(failure->found), failure->problem);
    if (failure->candidate)
        return text_format(p->arena, "needs %s, and not %s: %s", failure->name,
                           failure->candidate->path, why);
    return text_format(p->arena, "needs %s: %s", failure->name, why);
}

/* Adds the step and completes the plan below it. Returns why that cannot be done, or NULL. */
static const char *attempt(struct planner *p, struct step *step, struct refusal *failure)
{
    if (++p->attempts > MAX_ATTEMPTS || p->nesting >= MAX_NESTING)
        return "past the limit on candidates that need further candidates";
    vec_push(p->arena, &p->plan->steps, step);
    p->closure = closure_build(p->machine, p->snapshot, &p->plan->steps);
    if (step->pair)
        step->version = version_to_add(p, step);

    p->nesting++;
    bool complete = plan_complete(p, step, failure);
    p->nesting--;

    if (!complete)
        return describe_failure(p, step, failure);
    if (step->pair)
        choose_guards(p, step);
    if (p->snapshot->no_alias && step_needs_alias(step))
        return text_format(p->arena, "needs an alias, which cannot be made: %s",
                           p->snapshot->no_alias);
    return NULL;
}

static struct step *make_step(struct planner *p, const struct need *need, const struct copy *copy,
                              enum rung rung)
{
    struct step *step = arena_new(p->arena, struct step);
    const struct edge *edge = need->edge;
    bool crosses =
        !streq(copy->name->soname, need->name->soname) &&
        !(catalog_is_link_name(need->name) && copy->name->library == need->name->library);

    *step = (struct step){
        .name = edge->name,
        .soname = need->name,
        .target = copy->object,
        .needer = need->refusal.needer,
        .replaces = need->refusal.found,
        .rung = rung,
        .pair = crosses ? abi_find(&p->machine->catalog, need->name, copy->name) : NULL,
        .basis =
            rung == RUNG_RULE ? config_origin(p->arena, need->rule->values[KEY_USE]) : need->basis,
        .enforced = need->refusal.kind == PROBLEM_TOO_OLD,
        .linked = edge->from || (p->snapshot->unwatched && !strchr(edge->name, '/')),
    };
    return step;
}

/* Why the user's rule, or what is settled already, excludes the target; or NULL. */
static const char *excluded(struct planner *p, const struct need *need, struct object *target)
{
    const char *soname = target->elf->soname;
    struct object *twin = soname && !target->loaded ? loader_loaded(p->snapshot, soname) : NULL;
    const char *reason = flaw_lacking(p->arena, target, config_list(need->rule, KEY_REQUIRE));

    if (reason || (reason = problems_too_old(p, need->rule, target, false)))
        return reason;
    if (twin && !fs_same(p->arena, object_real_path(twin), target->path))
        return text_format(p->arena, "another copy is loaded: %s", object_real_path(twin));
    vec_each(const struct step, step, &p->plan->steps)
        if (soname && step->target->elf != target->elf && step->target->elf->soname &&
            streq(step->target->elf->soname, soname))
            return text_format(p->arena, "another copy is planned: %s", step->target->path);
    return siblings_objection(p, need, target);
}

/* Out of line, so that only what the recursion needs stays on the stack. */
__attribute__((noinline)) static struct step *vet(struct planner *p, struct need *need,
                                                  const struct copy *copy, enum rung rung)
{
    const char *reason = flaw_find(p->machine, p->snapshot, copy);

    /* Without a kernel driver it would only make the program believe in a GPU. */
    if (copy->tier == TIER_COMPAT && !driver_kernel(p->machine)) {
        record(p, need, copy, "no kernel driver is loaded");
        return NULL;
    }
    if (reason) {
        candidate_reject(p, need, copy, WEIGHT_FLAWED, reason);
        return NULL;
    }

    struct step *step = make_step(p, need, copy, rung);

    if ((reason = forbidden(p, step))) {
        candidate_reject(p, need, copy, WEIGHT_FORBIDDEN, reason);
        return NULL;
    }
    need->real_copy |= !step->pair && !problems_too_old(p, need->rule, copy->object, false);
    if ((reason = excluded(p, need, copy->object))) {
        candidate_reject(p, need, copy, WEIGHT_TRIED, reason);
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
        record(p, need, copy, NULL);
        return true;
    }
    p->plan->steps.n = steps_before;
    p->closure = closure_before;

    /* Trying it first means that the rule which is then advised is one that works. */
    if (!candidate_reject(p, need, copy, reason ? WEIGHT_TRIED : WEIGHT_ONE_RULE_AWAY,
                          reason ? reason : consent))
        return false;
    need->refusal.rule = reason ? NULL : copy->name->soname;
    /* A real copy that lacks another library needs only that one installed. */
    if (!step->pair && failure->install && failure->install->library &&
        failure->found != copy->object) {
        need->refusal.install = failure->install;
        need->refusal.generation = package_generation(p->machine, copy->object);
    }
    return false;
}
