#include "plan/planner.h"

/* Looks for one class of problem at an edge. Returns whether it has filled `problem`. */
typedef bool check(struct planner *p, const struct edge *edge, struct problem *problem);

const char *problems_too_old(struct planner *p, const struct section *rule, struct object *object,
                             bool sure)
{
    const char *minimum = config_text(rule, KEY_MIN_VERSION);

    if (!minimum)
        return NULL;

    const char *version = provenance_version(p->machine, object);
    const char *major = object_name(p->machine, object)->version;
    const char *origin = config_origin(p->arena, rule->values[KEY_MIN_VERSION]);

    if (version_compare(*version ? version : major, minimum) >= 0)
        return NULL;
    if (*version || (*major && version_major(major) < version_major(minimum)))
        return text_format(p->arena, "is version %s, below min_version %s at %s",
                           *version ? version : major, minimum, origin);
    return sure ? NULL
                : text_format(p->arena, "is of unknown version, so min_version %s at %s is not met",
                              minimum, origin);
}

static bool report(struct problem *problem, enum problem_kind kind, const struct edge *edge,
                   const char *text, bool loads)
{
    *problem = (struct problem){kind, edge,  edge->to ? edge->to->object : edge->unloadable,
                                text, loads, NULL};
    return true;
}

static bool check_found(struct planner *p, const struct edge *edge, struct problem *problem)
{
    if (edge->to && edge->to->depth > CLOSURE_MAX_DEPTH)
        return report(problem, PROBLEM_LIMIT, edge,
                      "is past the limit of 64 levels of dependencies", false);
    if (edge->unloadable)
        return report(problem, PROBLEM_UNLOADABLE, edge,
                      text_format(p->arena, "is %s",
                                  loader_obstacle(p->machine, p->s->process, edge->unloadable,
                                                  p->s->request->starts)),
                      false);
    return !edge->to && report(problem, PROBLEM_MISSING, edge, NULL, false);
}

static bool check_symbols(struct planner *p, const struct edge *edge, struct problem *problem)
{
    const struct request *request = p->s->request;

    if (!edge->to || !edge->from || edge->part)
        return false;

    const char *text = imports_lacking_version(p->s, edge);

    if (text)
        return report(problem, PROBLEM_LACKING, edge, text, false);

    /* A lazy load goes through, and the program dies only if it calls what is lacking. */
    bool loads = request->lazy && request->attempt != ATTEMPT_FAILED && !edge->remap &&
                 !edge->from->supplied && !(p->helping && p->plan->remaps.n);

    if ((loads && request->strictness == FIX_FAILURES) ||
        !(edge->remap || catalog_name(p->machine, edge->name)->library))
        return false;
    text = imports_lacking(p->s, p->closure, edge);
    return text && report(problem, PROBLEM_LACKING, edge, text, loads);
}

static bool is_stranger(struct planner *p, const struct edge *edge)
{
    struct object *needer = edge_needer(p->s, edge), *found = edge->to->object;

    return !found->loaded && !edge->to->via->remap && edge_joins_siblings(p->s, edge) &&
           !object_name(p->machine, needer)->hashed &&
           !provenance_shared(p->machine, needer, found);
}

/* The siblings that glibc finds for a supplied library must be from that library's installation. */
static bool check_supplied(struct planner *p, const struct edge *edge, struct problem *problem)
{
    return edge->to && edge->from && edge->from->supplied && !edge->remap && is_stranger(p, edge) &&
           report(problem, PROBLEM_STRANGER, edge, "is from another installation", false);
}

/* A rescue must end with the libraries that the framework would have found by itself. */
static bool check_framework_wheel(struct planner *p, const struct edge *edge,
                                  struct problem *problem)
{
    if (!p->helping || !edge->to || !edge->from || edge->remap || edge->to->object->loaded ||
        edge->to->via->remap || vec_has(&p->settled, edge->name) ||
        !extension_framework_falls_back(p->s))
        return false;

    const struct library *library = catalog_name(p->machine, edge->name)->library;

    return library && !library->driver && !environment_site_of(p->arena, edge->to->object->path) &&
           report(problem, PROBLEM_FRAMEWORK_WHEEL, edge, "is not the wheel's copy", true);
}

/* A module that is rescued must not bring in a copy that its framework would then get. */
static bool check_framework_soname(struct planner *p, const struct edge *edge,
                                   struct problem *problem)
{
    return p->helping && p->plan->remaps.n && edge->to && edge->from && !edge->remap &&
           !edge->to->via->remap && !edge->to->object->loaded &&
           framework_is_displaced(p, edge->name, edge->to->object) &&
           report(problem, PROBLEM_FRAMEWORK_SONAME, edge, "is not the framework's copy", false);
}

static bool check_minimum(struct planner *p, const struct edge *edge, struct problem *problem)
{
    if (!edge->to || edge->remap || p->s->request->strictness == FIX_FAILURES ||
        !machine_config(p->machine)->rules.n)
        return false;

    const char *text =
        problems_too_old(p, caller_rule(p->s, edge, edge->name), edge->to->object, true);

    return text && report(problem, PROBLEM_TOO_OLD, edge, text, true);
}

static bool check_wrong_copy(struct planner *p, const struct edge *edge, struct problem *problem)
{
    struct machine *machine = p->machine;

    if (!edge->to || edge->remap || edge->assumed || edge->to->object->loaded ||
        strchr(edge->name, '/') || p->s->request->strictness == FIX_FAILURES)
        return false;

    struct object *found = edge->to->object;
    const struct libname *name = object_name(machine, found);

    if (!name->library)
        return false;

    struct flaw flaw = judge_copy(machine, p->s->process, found, SOME_GPU);

    if (flaw.kind == FLAW_STUB || flaw.kind == FLAW_OTHER_DRIVER)
        return report(problem, PROBLEM_WRONG_FILE, edge, text_format(p->arena, "is %s", flaw.text),
                      true);
    if (!streq(object_real_name(machine, found)->soname, name->soname) && *name->version)
        return report(problem, PROBLEM_ALIAS, edge, "stands in through an alias on disk", true);
    if (name->library->mixes || !is_stranger(p, edge))
        return false;
    return report(problem, PROBLEM_STRANGER, edge,
                  text_format(p->arena, "is from another installation than %s, which needs it",
                              object_real_path(edge_needer(p->s, edge))),
                  true);
}

/* Whether `edge` is the first to reach an object that is being loaded. */
static bool brings_in(const struct edge *edge)
{
    return edge->to && edge->to->via == edge && edge->to->edges.n;
}

/* Whether each library that could define an import of the framework's has been found. */
static bool is_whole(struct planner *p)
{
    vec_each(const struct edge, edge, &p->closure->edges)
        if (!edge->to && !catalog_name(p->machine, edge->name)->library)
            return false;
    return true;
}

static bool check_framework_release(struct planner *p, const struct edge *edge,
                                    struct problem *problem)
{
    struct object *extension = edge->to->object;
    const struct framework *framework = extension_of(extension);

    if (!framework || list_matches(table_text(framework->links), path_base(extension->path)) ||
        !is_whole(p))
        return false;

    struct vec objects = closure_objects(p->s, p->closure);
    struct object *library = extension_framework_among(framework, &objects);

    vec_each(const struct edge, below, &edge->to->edges)
        if (!library && below->to && list_matches(table_text(framework->links), below->name))
            library = below->to->object;

    const char *import =
        imports_undefined(p->s, p->closure, extension, table_text(framework->exports));

    if (!library || !import)
        return false;
    report(problem, PROBLEM_FRAMEWORK_RELEASE, edge,
           text_format(p->arena, "is built for another release, and imports %s", import), false);
    problem->framework = library;
    return true;
}

/* The framework, if its handles would reach another copy than the one that made them. */
static struct object *framework_of_other_copy(struct planner *p, const struct edge *edge)
{
    const struct libname *name = catalog_name(p->machine, edge->name);
    struct binding binding = extension_binding(p->s, p->closure, edge_needer(p->s, edge), name);

    if (!binding.soname || streq(binding.soname->full, name->full) ||
        streq(object_real_name(p->machine, edge->to->object)->soname, binding.soname->soname))
        return NULL;
    return binding.framework;
}

bool problems_rescue_lets_misfit_in(struct planner *p)
{
    struct problem unused;

    vec_each(const struct edge, edge, &p->closure->edges) {
        if (!edge->to || !edge->to->object->rescued)
            continue;

        bool misfit =
            framework_of_other_copy(p, edge) ||
            (edge->from && extension_misreads(p->s, p->closure, edge->from->via, &unused));

        if (misfit && !edge_search(p->s, edge))
            return true;
    }
    return false;
}

/* The shim leaves a load alone that works without help; `check` reports a misfit all the same. */
static bool check_framework(struct planner *p, const struct edge *edge, struct problem *problem)
{
    if (!edge->to || (!p->helping && p->s->request->strictness != REPORT_EVERYTHING))
        return false;
    if (brings_in(edge) && !object_name(p->machine, edge->to->object)->library &&
        (extension_misreads(p->s, p->closure, edge, problem) ||
         check_framework_release(p, edge, problem)))
        return true;
    if (edge->remap || (!edge->from && !edge->to->object->rescued))
        return false;

    struct object *framework = framework_of_other_copy(p, edge);

    if (!framework)
        return false;
    report(problem, PROBLEM_FRAMEWORK_HANDLE, edge, "is a second copy", !p->helping);
    problem->framework = framework;
    return true;
}

/*
 * An import without a version names no library. It is checked only once there is something to load,
 * and where all that could define it is known.
 */
static bool check_undefined(struct planner *p, const struct edge *edge, struct problem *problem)
{
    bool unchecked = false;

    if (!brings_in(edge) || !p->plan->remaps.n || p->plan->errors.n)
        return false;
    vec_each(const struct edge, other, &p->closure->edges)
        if (!other->to)
            return false;
    vec_each(const struct edge, below, &edge->to->edges)
        unchecked |=
            below->remap && below->remap->pair && below->remap->pair->policy == ABI_UNKNOWN;
    if ((p->s->request->lazy && !unchecked) || (!p->s->process->fully_known && !edge->to->supplied))
        return false;

    const char *import = imports_undefined(p->s, p->closure, edge->to->object, NULL);

    return import &&
           report(problem, PROBLEM_UNDEFINED, edge,
                  text_format(p->arena, "imports %s, which nothing defines", import), false);
}

static bool is_noted(const struct vec *errors, const struct edge *edge)
{
    vec_each(const struct load_error, error, errors)
        if (streq(error->problem.edge->name, edge->name))
            return true;
    return false;
}

static struct vec edges_to_check(struct planner *p, const struct remap *remap)
{
    struct vec edges = {0};

    if (remap)
        vec_each(const struct edge, edge, &p->closure->edges)
            if (edge->remap == remap)
                closure_mark(p->arena, p->closure, edge->to);
    vec_each(const struct edge, edge, &p->closure->edges) {
        const struct library *library = catalog_name(p->machine, edge->name)->library;
        bool excused = !edge->to && library && library->driver && p->s->request->driver_later;

        if (remap ? !excused && (edge->remap == remap || (edge->from && edge->from->mark))
                  : !is_noted(&p->plan->errors, edge) && !is_noted(&p->plan->warnings, edge))
            vec_push(p->arena, &edges, edge);
    }
    return edges;
}

static bool any(struct planner *p, const struct vec *edges, check *has_problem,
                struct problem *problem)
{
    vec_each(const struct edge, edge, edges)
        if (has_problem(p, edge, problem))
            return true;
    return false;
}

bool problems_stop_glibc(struct planner *p)
{
    struct problem problem;

    vec_each(const struct edge, edge, &p->closure->edges)
        if (!edge->part && check_found(p, edge, &problem))
            return true;
    vec_each(const struct edge, edge, &p->closure->edges)
        if (check_symbols(p, edge, &problem) && !problem.loads)
            return true;
    return false;
}

/* Missing libraries come before symbols, as they may define what the others seem to lack. */
bool problems_find(struct planner *p, const struct remap *remap, struct problem *problem)
{
    struct vec edges = edges_to_check(p, remap);

    if (!remap && (any(p, &edges, check_framework, problem) ||
                   any(p, &edges, check_framework_wheel, problem)))
        return true;
    return any(p, &edges, check_framework_soname, problem) ||
           any(p, &edges, check_found, problem) ||
           (!remap && any(p, &edges, check_wrong_copy, problem)) ||
           any(p, &edges, check_symbols, problem) || any(p, &edges, check_minimum, problem) ||
           any(p, &edges, check_supplied, problem) || any(p, &edges, check_undefined, problem);
}
