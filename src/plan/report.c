#include "plan/plan.h"

static const char *crossing(struct arena *arena, const struct remap *remap)
{
    const struct abi_pair *pair = remap->pair;
    size_t count = remap->guards.n + remap->filters.n;
    const char *guards = count ? text_format(arena, ", %zu guarded", count) : "";

    if (pair->policy == ABI_UNKNOWN)
        return text_format(arena, "unchecked%s", guards);
    return text_format(arena, "newer major, %u symbols checked%s", pair->checked, guards);
}

const char *report_remap(struct arena *arena, const struct remap *remap, const char *caller)
{
    const struct problem *problem = &remap->problem;
    struct vec clauses = {0};

    if (remap->rung == RUNG_RULE)
        vec_push(arena, &clauses, text_format(arena, "rule at %s", remap->basis));
    else if (remap->basis)
        vec_push(arena, &clauses, text_format(arena, "%s, %s", remap->soname->full, remap->basis));
    if (remap->rung == RUNG_FRAMEWORK)
        vec_push(arena, &clauses, "the one that makes its handles");
    if (remap->rung == RUNG_SHIPPED)
        vec_push(arena, &clauses, "the module's own copy");
    if (remap->pair)
        vec_push(arena, &clauses, crossing(arena, remap));
    else if (!clauses.n)
        vec_push(arena, &clauses, "same soname");
    if (problem->found)
        vec_push(arena, &clauses,
                 text_format(arena, "in place of %s", object_real_path(problem->found)));
    if (problem->found && problem->loads)
        vec_push(arena, &clauses, text_format(arena, "which %s", problem->text));
    return text_format(arena, "%s -> %s (%s%s%s)%s%s", remap->name, object_real_path(remap->target),
                       text_join(arena, &clauses, ", "), caller ? "; for " : "",
                       caller ? caller : "", remap->passed_over ? "; " : "",
                       remap->passed_over ? remap->passed_over : "");
}

const char *report_framework(struct machine *machine, struct object *framework)
{
    struct arena *arena = machine->arena;
    const struct package *package = packages_owner(machine->packages, framework->path);
    unsigned cuda_major = provenance_built_for(machine, framework);

    return text_format(arena, "%s%s",
                       package ? text_format(arena, "%s %s", package->name, package->version)
                               : framework->path,
                       cuda_major ? text_format(arena, " for CUDA %u", cuda_major) : "");
}

/* What is wrong, before anything is said of candidates. */
static const char *describe(const struct plan *plan, const struct load_error *error)
{
    struct arena *arena = plan->situation->arena;
    const struct problem *problem = &error->problem;
    const char *name = problem->edge->name;

    if (problem->kind == PROBLEM_FRAMEWORK_HANDLE)
        return text_format(arena, "%s: %s gets handles from %s, and cannot have another copy", name,
                           error->caller.name,
                           report_framework(plan->situation->machine, problem->framework));
    if (problem->framework)
        return text_format(arena, "%s %s from %s", object_real_path(problem->found), problem->text,
                           report_framework(plan->situation->machine, problem->framework));
    if (!problem->text)
        return NULL;
    if (streq(name, problem->found->path))
        return text_format(arena, "%s %s", name, problem->text);
    return text_format(arena, "%s: %s %s", name,
                       problem->kind == PROBLEM_UNLOADABLE ? problem->found->path
                                                           : object_real_path(problem->found),
                       problem->text);
}

const char *report_load_error(const struct plan *plan, const struct load_error *error)
{
    struct arena *arena = plan->situation->arena;
    const struct object *found = error->problem.found;
    const char *name = error->problem.edge->name, *text = describe(plan, error);

    /* The copy that glibc found is a candidate too, and need not be described twice. */
    if (error->candidate && !(found && found->elf == error->candidate->elf))
        return text_format(arena, "%s%s not replaced by %s: %s", text ? text : name,
                           text ? ";" : "", object_real_path(error->candidate), error->reason);
    text = text ? text : text_format(arena, "%s not found", name);
    return error->reason && !error->candidate ? text_format(arena, "%s: %s", text, error->reason)
                                              : text;
}

static struct report_line *add_line(struct arena *arena, struct vec *lines, const char *key,
                                    const char *text)
{
    struct report_line *line = arena_make(arena, struct report_line, key, text);

    vec_push(arena, lines, line);
    return line;
}

/* If one library of the load has a candidate, every error of that load is logged. */
static bool is_worth_logging(const struct plan *plan)
{
    vec_each(const struct load_error, error, &plan->errors)
        if (!error->quiet)
            return true;
    return plan->remaps.n;
}

/* Programs try their CUDA plugins on machines without a GPU too, and go on without them. */
static bool is_expected_absence(const struct plan *plan, const struct load_error *error)
{
    const struct situation *s = plan->situation;

    return error->problem.kind == PROBLEM_MISSING && !error->reason && !s->request->starts &&
           !driver_is_present(s->machine, s->process);
}

static bool download_could_help(const struct situation *s, const struct load_error *error)
{
    const struct libname *name = error->install;
    const struct object *found = error->problem.found;

    if (!name || !name->library || (found && found->loaded))
        return false;

    struct vec releases = catalog_releases_or_all(s->machine, name);

    vec_each(const struct release, release, &releases)
        if (release->pip &&
            !driver_objection(s->machine, s->process, release->cuda_major, SOME_GPU))
            return true;
    return false;
}

/* The command that fixes the errors, or else the one that says what would. */
static const char *next_command(const struct plan *plan)
{
    const struct situation *s = plan->situation;
    const struct edge *root = plan->root;
    const struct load_error *first = plan->errors.at[0];
    const char *subject = root->name;
    bool fetches = false;

    vec_each(const struct load_error, error, &plan->errors)
        fetches |= download_could_help(s, error);
    if (root->to && !root->remap && !object_name(s->machine, root->to->object)->library)
        subject = root->to->object->path;
    else if (first->problem.framework && first->caller.object)
        subject = first->caller.object->path;
    else if (fetches && first->problem.edge == root && first->install && !first->install_for)
        subject = first->install->full;
    return text_format(s->arena, "cudashim %s %s%s", fetches ? "fix" : "check",
                       *subject == '-' ? "-- " : "", text_quote(s->arena, subject));
}

struct vec report_trouble(const struct plan *plan, bool all)
{
    struct arena *arena = plan->situation->arena;
    struct report_line *last = NULL;
    struct vec lines = {0};

    vec_each(const struct load_error, warning, &plan->warnings) {
        const char *text = warning->problem.kind != PROBLEM_ALIAS && (all || !warning->quiet)
                               ? report_load_error(plan, warning)
                               : NULL;

        if (text)
            add_line(arena, &lines, text, text);
    }
    if (!all && !is_worth_logging(plan))
        return lines;
    vec_each(const struct load_error, error, &plan->errors) {
        if (!all && is_expected_absence(plan, error))
            continue;

        const char *text = report_load_error(plan, error);

        last = add_line(arena, &lines, text, text);
    }
    if (last)
        last->text = text_format(arena, "%s; try: %s", last->text, next_command(plan));
    return lines;
}

void report_log_trouble(const struct plan *plan, const struct log *log)
{
    struct arena *arena = plan->situation->arena;
    bool debug = log->level >= LOG_LEVEL_DEBUG;

    if (log->level == LOG_LEVEL_OFF)
        return;
    if (debug)
        vec_each(const struct verdict, verdict, &plan->verdicts)
            log_debug(arena, log,
                      text_format(arena, "%s: %s (%s): %s", verdict->name, verdict->candidate->path,
                                  verdict->place, verdict->reason ? verdict->reason : "passes"));

    struct vec lines = report_trouble(plan, debug);

    vec_each(const struct report_line, line, &lines)
        log_once(arena, log, line->key, line->text);
}

struct vec report_remaps(const struct plan *plan)
{
    struct arena *arena = plan->situation->arena;
    struct machine *machine = plan->situation->machine;
    /* Such a log is read later, when the file may have been replaced. */
    bool is_kept = config_log(machine_config(machine)).destination;
    struct vec lines = {0};

    vec_each(const struct remap, remap, &plan->remaps) {
        const char *text = report_remap(arena, remap, remap->caller);
        const char *version = is_kept ? provenance_version(machine, remap->target) : "";

        add_line(arena, &lines, path_join(arena, remap->name, object_real_path(remap->target)),
                 *version ? text_format(arena, "%s; version %s", text, version) : text);
    }
    return lines;
}
