#include "diagnose/diagnose.h"

struct observer {
    struct findings *findings;
    struct machine *machine;
    struct unit *unit;
    const struct subject *subject; /* may be NULL */
    const struct plan *plan;
};

static enum cause_kind kind_of(const struct observer *o, const struct problem *problem)
{
    static const enum cause_kind kinds[] = {
        [PROBLEM_MISSING] = CAUSE_MISSING,
        [PROBLEM_UNLOADABLE] = CAUSE_UNLOADABLE,
        [PROBLEM_LACKING] = CAUSE_SYMBOLS,
        [PROBLEM_TOO_OLD] = CAUSE_MIN_VERSION,
        [PROBLEM_STRANGER] = CAUSE_SIBLINGS,
        [PROBLEM_WRONG_FILE] = CAUSE_DRIVER,
        [PROBLEM_ALIAS] = CAUSE_ALIAS,
        [PROBLEM_FRAMEWORK_WHEEL] = CAUSE_FRAMEWORK,
        [PROBLEM_FRAMEWORK_SONAME] = CAUSE_CONFLICT,
        [PROBLEM_FRAMEWORK_HANDLE] = CAUSE_FRAMEWORK,
        [PROBLEM_UNDEFINED] = CAUSE_SYMBOLS,
        [PROBLEM_FRAMEWORK_STRUCT] = CAUSE_FRAMEWORK,
        [PROBLEM_FRAMEWORK_RELEASE] = CAUSE_FRAMEWORK,
        [PROBLEM_LIMIT] = CAUSE_LIMIT,
    };

    if (problem->kind == PROBLEM_WRONG_FILE &&
        judge_copy(o->machine, o->plan->situation->process, problem->found, SOME_GPU).kind ==
            FLAW_STUB)
        return CAUSE_STUB;
    return kinds[problem->kind];
}

/* Whether the framework is neither installed nor required by the subject's package. */
static bool is_unwanted(const struct observer *o, const struct framework *framework)
{
    return o->subject && o->subject->package && !o->subject->framework &&
           !packages_requires(o->machine->packages, o->subject->package, framework->name);
}

static enum absent absent_of(const struct observer *o, const struct problem *problem)
{
    const struct situation *s = o->plan->situation;
    const struct library *library = catalog_name(o->machine, problem->edge->name)->library;
    const struct object *needer = edge_needer(s, problem->edge);
    const struct framework *framework = needer ? extension_of(needer) : NULL;

    if (problem->framework ||
        (framework && list_matches(table_text(framework->links), problem->edge->name) &&
         !is_unwanted(o, framework)))
        return ABSENT_NOTHING;
    if (!library)
        return ABSENT_OTHER;
    if (problem->kind != PROBLEM_MISSING)
        return ABSENT_NOTHING;
    if (!library->driver)
        return library->addon && !problem->edge->part ? ABSENT_ADDON : ABSENT_CORE;
    return loader_loadable(o->machine, s->process, NULL, driver_soname(o->machine))
               ? ABSENT_DRIVER_PART
               : ABSENT_DRIVER;
}

static struct observation *observe_problem(const struct observer *o, enum severity severity,
                                           const struct problem *problem, const char *path,
                                           const char *text)
{
    struct arena *arena = o->machine->arena;
    const char *name = problem->edge->name;
    enum cause_kind kind = kind_of(o, problem);
    struct cause cause = {
        kind,
        name,
        path,
        text,
        .key =
            text_format(arena, "%d %s %s", kind, name, problem->found ? problem->found->path : ""),
    };

    if (problem->kind == PROBLEM_MISSING)
        cause.brief = text_format(arena, "%s is missing", name);
    return findings_observe(o->findings, o->unit, severity, cause, o->subject, problem->edge);
}

/* A missing driver counts against a file only if the user named that file. */
static enum severity without_driver(const struct observer *o, enum severity severity,
                                    const struct vec *remedies)
{
    if (!o->subject || !o->subject->named)
        return SEVERITY_OPTIONAL;
    if (!o->subject->opening)
        return severity;
    return remedies->n ? SEVERITY_WARNING : SEVERITY_OPTIONAL;
}

static void observe_error(const struct observer *o, const struct load_error *error,
                          enum severity severity)
{
    const struct problem *problem = &error->problem;
    const struct object *copy = problem->found ? problem->found : error->candidate;
    const struct opening *opening = o->subject ? o->subject->opening : NULL;
    const char *text = report_load_error(o->plan, error);
    enum absent absent = absent_of(o, problem);
    struct vec remedies = {0};

    if (o->machine->assumed_driver && (absent == ABSENT_DRIVER || absent == ABSENT_DRIVER_PART))
        return;
    if (problem->framework && o->subject) {
        audit_framework_mismatch(o->findings, o->unit, o->subject, problem, text);
        return;
    }
    advice_for_error(o->findings->cli, &remedies, o->plan, error);

    const struct remedy *first = remedies.n ? remedies.at[0] : NULL;

    /* The old driver is then the cause, and not the library that it cannot run. */
    if (first && first->kind != REMEDY_FETCH && error->candidate && o->subject &&
        judge_copy(o->machine, o->plan->situation->process, error->candidate, SOME_GPU).kind ==
            FLAW_TOO_NEW &&
        audit_copy(o->findings, o->unit, o->subject, problem->edge, error->candidate) ==
            FLAW_TOO_NEW)
        return;
    /* This finding is often optional, and then no remedy is listed; so its text includes that. */
    bool withheld = absent == ABSENT_DRIVER_PART && first;

    if (withheld)
        text = text_format(o->machine->arena, "%s  %s", text, first->line);
    if (absent != ABSENT_NOTHING && opening && opening->library->driver)
        absent = ABSENT_DRIVER;
    if (absent == ABSENT_DRIVER)
        severity = without_driver(o, severity, &remedies);

    struct observation *observation =
        observe_problem(o, severity, problem, copy ? copy->path : NULL, text);

    observation->absent = absent;
    observation->withheld =
        withheld &&
        streq(table_text(catalog_name(o->machine, problem->edge->name)->library->capability),
              "video");
    observation->direct = !problem->edge->from || !problem->edge->from->via->from;
    findings_advise(o->findings, observation, &remedies);
}

static void observe_alias(const struct observer *o, const struct problem *problem)
{
    struct arena *arena = o->findings->cli->arena;

    vec_each(const struct used_alias, alias, &o->findings->aliases)
        if (streq(alias->path, problem->found->path))
            return;
    vec_push(arena, &o->findings->aliases,
             arena_make(arena, struct used_alias, text_copy(arena, problem->edge->name),
                        text_copy(arena, problem->found->path),
                        text_copy(arena, object_real_path(problem->found))));
}

/* How bad it is that glibc loads a copy with this problem. */
static enum severity severity_of(const struct problem *problem)
{
    return problem->kind == PROBLEM_STRANGER || problem->kind == PROBLEM_ALIAS ? SEVERITY_WARNING
                                                                               : SEVERITY_BROKEN;
}

/* A remap that only `run` takes: without it, the load succeeds with the wrong copy. */
static struct observation *observe_wrong_copy(const struct observer *o, const struct remap *remap)
{
    const struct problem *problem = &remap->problem;
    const char *text =
        problem->kind == PROBLEM_ALIAS
            ? text_format(o->machine->arena, "%s: the alias %s shadows the real %s", remap->name,
                          problem->found->path, remap->target->path)
            : report_load_error(
                  o->plan, &(struct load_error){.problem = *problem, .caller.name = remap->caller});

    if (problem->framework && o->subject) {
        audit_framework_mismatch(o->findings, o->unit, o->subject, problem, text);
        return NULL;
    }
    return observe_problem(o, severity_of(problem), problem, problem->found->path, text);
}

static void observe_remap(const struct observer *o, const struct remap *remap)
{
    struct arena *arena = o->machine->arena;
    const struct problem *problem = &remap->problem;
    bool wrong_copy = problem->loads && problem->kind != PROBLEM_FRAMEWORK_WHEEL;
    struct observation *observation;
    struct vec remedies = {0};

    if (wrong_copy && !problem_is_outdated_copy(problem)) {
        observation = observe_wrong_copy(o, remap);
    } else {
        const char *target = object_real_path(remap->target);
        struct cause cause = {
            CAUSE_REMAP, remap->name, target, report_remap(arena, remap, NULL),
            text_format(arena, "%s -> %s", remap->name,
                        remap->pair || remap->basis ? path_base(target) : path_dir(arena, target))};

        observation = findings_observe(o->findings, o->unit, SEVERITY_RESCUED, cause, o->subject,
                                       problem->edge);
    }
    if (!observation)
        return;
    observation->cause.substitute = remap->pair;
    advice_for_remap(o->findings->cli, &remedies, o->plan, remap);
    advice_for_shim(o->findings->cli, &remedies, o->plan, wrong_copy);

    /* An alias whose target is gone stops the program unless cudashim is there. */
    bool dead_alias = problem->kind == PROBLEM_UNLOADABLE && alias_target(problem->found->elf);

    if (dead_alias)
        observation = observe_problem(
            o, SEVERITY_WARNING, &(struct problem){PROBLEM_ALIAS, problem->edge, problem->found},
            problem->found->path,
            report_load_error(o->plan, &(struct load_error){.problem = *problem}));
    if (problem->kind != PROBLEM_UNLOADABLE || dead_alias)
        advice_for_found(o->findings->cli, &remedies, o->plan->situation, problem);
    findings_advise(o->findings, observation, &remedies);
}

void observe_plan(struct findings *findings, struct unit *unit, const struct subject *subject,
                  const struct plan *plan)
{
    struct observer o = {findings, findings->cli->machine, unit, subject, plan};

    unit->outcome =
        plan->would_load && plan->outcome == OUTCOME_RESCUED ? OUTCOME_FINE : plan->outcome;
    vec_each(const struct load_error, error, &plan->errors)
        observe_error(&o, error, SEVERITY_BROKEN);
    vec_each(const struct load_error, warning, &plan->warnings) {
        if (warning->problem.kind == PROBLEM_ALIAS)
            observe_alias(&o, &warning->problem);
        else
            observe_error(&o, warning, severity_of(&warning->problem));
    }
    vec_each(const struct remap, remap, &plan->remaps) {
        observe_remap(&o, remap);
        /* A part is opened later, so its absence did not count against the load. */
        if (!remap->problem.loads && unit->outcome == OUTCOME_FINE)
            unit->outcome = OUTCOME_RESCUED;
    }
}

/* Sets what CUDA the unit itself links or opens. */
static void note_cuda(struct machine *machine, struct unit *unit, const struct subject *subject)
{
    struct vec core = {0};

    vec_each(const struct edge, edge, &subject->plan->closure->edges) {
        const struct libname *name =
            edge->remap && !edge->from ? edge->remap->soname : catalog_name(machine, edge->name);

        /* A package that links CUDA statically may show its use only by the driver. */
        unit->group->uses_cuda |=
            name->library == catalog_driver() && (!edge->from || !edge->from->via->from);
        if (!name->library || name->library->driver || (!edge->from && !subject->opening) ||
            (edge->from && object_name(machine, edge->from->object)->library))
            continue;
        unit->uses_cuda = true;
        vec_push(machine->arena, &core,
                 edge->to && catalog_is_link_name(name)
                     ? object_name(machine, edge->to->object)->full
                     : name->full);
    }
    unit->cuda_major = cuda_major_only(provenance_of_sonames(machine, &core));
    unit->uses_cuda |= subject->framework && subject->file && extension_of(subject->file) &&
                       provenance_built_for(machine, subject->framework->library);
}

/* A file's name ends in .cpython-311-x86_64-linux-gnu.so, and a site lies in lib/python3.11. */
static enum role role_of_module(struct arena *arena, const char *path)
{
    const char *tag = strstr(path_base(path), ".cpython-3"),
               *site = environment_site_of(arena, path);
    const char *python = site ? environment_version_of(arena, site) : NULL;

    if (!tag)
        return text_ends(path, ".abi3.so") ? ROLE_PYTHON_MODULE : ROLE_LIBRARY;
    if (python && version_major(python + strlen("3.")) != version_major(tag + strlen(".cpython-3")))
        return ROLE_OPTIONAL;
    return ROLE_PYTHON_MODULE;
}

static enum role role_of_file(const struct unit *unit, const struct subject *subject)
{
    const struct situation *s = subject->plan->situation;

    if (subject->named || subject->of_framework)
        return ROLE_REQUIRED;

    enum role role = s->request->starts ? ROLE_PROGRAM : role_of_module(s->arena, unit->path);

    /* NVIDIA's libraries matter as part of what loads them. */
    return unit->group->nvidias && role != ROLE_PYTHON_MODULE ? ROLE_OPTIONAL : role;
}

/* A string is only a hint that a library will be opened; the names of its functions are firmer. */
static enum role role_of_opening(const struct unit *unit, const struct subject *subject)
{
    const struct library *library = subject->opening->library;
    unsigned grounds = subject->opening->grounds;
    const struct load_error *error = subject->plan->errors.n ? subject->plan->errors.at[0] : NULL;
    bool firm = subject->named || (grounds & GROUNDS_FUNCTIONS);
    bool rescued = unit->outcome == OUTCOME_RESCUED;

    if (unit->outcome == OUTCOME_FINE || (grounds & GROUNDS_NEEDED))
        return ROLE_REQUIRED;
    if (library->driver)
        return subject->named && rescued ? ROLE_REQUIRED : ROLE_OPTIONAL;
    if (unit->group->nvidias || package_traits(subject->package)->optional)
        return ROLE_OPTIONAL;
    if (library->addon || (library->occasional && !(grounds & GROUNDS_DECLARED))) {
        if (subject->named && (rescued || (error && error->candidate)))
            return ROLE_REQUIRED;
        return firm && rescued ? ROLE_FALLBACK : ROLE_OPTIONAL;
    }
    if (firm)
        return ROLE_REQUIRED;
    return grounds & (GROUNDS_SONAME | GROUNDS_DECLARED) ? ROLE_FALLBACK : ROLE_OPTIONAL;
}

static void describe_opening(struct findings *findings, struct unit *unit,
                             const struct subject *subject)
{
    const struct opening *opening = subject->opening;

    unit->role = role_of_opening(unit, subject);
    if (opening->grounds & ~(GROUNDS_DECLARED | GROUNDS_NEEDED))
        unit->parent = findings->last_file;
    /* If one file of a package can open the library, its other files get that copy. */
    if (subject->package && !subject->named)
        unit->build.family =
            path_join(findings->cli->arena, subject->package->info, opening->names.at[0]);
}

void observe_subject(void *context, const struct subject *subject)
{
    struct findings *findings = context;
    struct machine *machine = findings->cli->machine;
    struct group *group = findings_group(findings, subject->package, subject->path);
    struct unit *unit = findings_unit(findings, group, subject->path);

    unit->opened = subject->opening;
    note_cuda(machine, unit, subject);
    observe_plan(findings, unit, subject, subject->plan);
    if (unit->opened) {
        describe_opening(findings, unit, subject);
    } else {
        unit->role = role_of_file(unit, subject);
        findings->last_file = unit;
        if (!subject->plan->situation->request->starts && !findings->interpreter)
            findings->interpreter = subject->environment->interpreter;
    }
    if (unit->role == ROLE_LIBRARY || unit->role == ROLE_PYTHON_MODULE)
        relevance_describe_build(findings, unit, subject->file);
    if ((unit->uses_cuda || group->uses_cuda) && subject->package && !group->declared)
        group->declared = subject->opening && subject->opening->cuda_major
                              ? subject->opening->cuda_major
                              : provenance_of_package(machine, subject->package);
    audit_subject(findings, unit, subject);
}
