#include "cli/check/observe.h"

#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/check/relevance.h"
#include "cli/check/ways.h"
#include "plan/extension.h"
#include "plan/report.h"
#include "plan/wording.h"
#include "search/flaw.h"
#include "search/loader.h"
#include "search/provenance.h"

struct observer {
    struct findings *findings;
    struct machine *machine;
    struct unit *unit;
    const struct subject *subject; /* may be NULL */
    const struct plan *plan;
};

static const char *kind_of(struct machine *machine, const struct problem *problem)
{
    static const char *const kinds[] = {
        [PROBLEM_MISSING] = "missing",   [PROBLEM_UNLOADABLE] = "unloadable",
        [PROBLEM_LACKING] = "symbols",   [PROBLEM_TOO_OLD] = "min-version",
        [PROBLEM_STRANGER] = "siblings", [PROBLEM_WRONG_FILE] = "driver",
        [PROBLEM_ALIAS] = "alias",       [PROBLEM_HOST_HANDLE] = "host",
        [PROBLEM_UNDEFINED] = "symbols", [PROBLEM_HOST_STRUCT] = "host",
        [PROBLEM_HOST_RELEASE] = "host", [PROBLEM_LIMIT] = "limit",
        [PROBLEM_HOST_WHEEL] = "host",   [PROBLEM_HOST_SONAME] = "conflict",
    };

    if (problem->kind == PROBLEM_WRONG_FILE && flaw_is_stub(machine, problem->found))
        return "stub";
    return kinds[problem->kind];
}

static enum absent absent_of(const struct observer *o, const struct problem *problem)
{
    const struct situation *s = o->plan->situation;
    const struct library *library =
        catalog_name(&o->machine->catalog, problem->edge->name)->library;
    const struct object *needer = edge_needer(s, problem->edge);
    const struct host *host = needer ? extension_of(o->machine, needer) : NULL;

    if (problem->host || (host && text_matches_any(&host->links, problem->edge->name)))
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
    const char *name = problem->edge->name, *kind = kind_of(o->machine, problem);
    struct cause cause = {
        kind,
        name,
        path,
        text,
        .key =
            text_format(arena, "%s %s %s", kind, name, problem->found ? problem->found->path : ""),
    };

    if (problem->kind == PROBLEM_MISSING)
        cause.brief = text_format(arena, "%s is missing", name);
    return findings_observe(o->findings, o->unit, severity, cause, o->subject, problem->edge);
}

/* The generation that the machine is too old for, if that is why the library cannot be had. */
static bool blames_driver(const struct observer *o, const struct refusal *refusal,
                          const struct vec *remedies)
{
    struct object *candidate = refusal->candidate;
    const struct remedy *first = remedies->n ? remedies->at[0] : NULL;

    if (!candidate || !first || first->kind != REMEDY_DRIVER)
        return false;
    return audit_generation(o->findings, o->unit, o->subject, o->plan, refusal->problem.edge,
                            candidate);
}

static void observe_refusal(const struct observer *o, const struct refusal *refusal,
                            enum severity severity)
{
    struct arena *arena = o->machine->arena;
    const struct problem *problem = &refusal->problem;
    const struct object *copy = problem->found ? problem->found : refusal->candidate;
    const char *text = report_refusal(o->plan, refusal);
    enum absent absent = absent_of(o, problem);
    struct vec remedies = {0};

    if (o->machine->assumed_driver && (absent == ABSENT_DRIVER || absent == ABSENT_DRIVER_PART))
        return;
    remedy_add_for_refusal(o->plan, refusal, &remedies);
    if (blames_driver(o, refusal, &remedies))
        return;
    if (problem->host && o->subject) {
        audit_host_mismatch(o->findings, o->unit, o->subject, problem, text);
        return;
    }
    /* This one is often optional, and then its remedy is not listed. */
    if (absent == ABSENT_DRIVER_PART)
        text = text_format(arena, "%s%s", text, wording_advice(arena, &remedies));

    struct observation *observation =
        observe_problem(o, severity, problem, copy ? copy->path : NULL, text);

    observation->absent = absent;
    observation->direct = !problem->edge->from || !problem->edge->from->via->from;
    findings_advise(o->findings, observation, &remedies);
    o->unit->has_candidate |= refusal->candidate != NULL;

    /* What gets installed or allowed will most likely not be on the loader's path. */
    vec_each(const struct remedy, remedy, &remedies) {
        if ((remedy->kind == REMEDY_FETCH && !remedy->fetch.reinstall) ||
            remedy->kind == REMEDY_RULE) {
            ways_add_shim(o->findings, observation, o->plan, problem->loads);
            break;
        }
    }
}

static void observe_alias(const struct observer *o, const struct problem *problem)
{
    struct arena *arena = o->findings->cli->arena;

    vec_each(const struct cause, alias, &o->findings->aliases)
        if (streq(alias->path, problem->found->path))
            return;
    vec_push(arena, &o->findings->aliases,
             arena_make(arena, struct cause, "alias", text_copy(arena, problem->edge->name),
                        text_copy(arena, problem->found->path),
                        text_copy(arena, object_real_path(problem->found))));
}

/* How bad it is that glibc loads a copy with this problem. */
static enum severity severity_of(const struct problem *problem)
{
    return problem->kind == PROBLEM_STRANGER || problem->kind == PROBLEM_ALIAS ? SEVERITY_WARNING
                                                                               : SEVERITY_BROKEN;
}

/* A step that only `run` takes: without it, the load succeeds with the wrong copy. */
static struct observation *observe_wrong_copy(const struct observer *o, const struct step *step)
{
    const struct problem *problem = &step->problem;
    const char *text = problem->kind == PROBLEM_ALIAS
                           ? text_format(o->machine->arena, "%s: the alias %s shadows the real %s",
                                         step->name, problem->found->path, step->target->path)
                           : report_refusal(o->plan, &(struct refusal){.problem = *problem,
                                                                       .asker.name = step->asker});

    if (problem->host && o->subject) {
        audit_host_mismatch(o->findings, o->unit, o->subject, problem, text);
        return NULL;
    }
    return observe_problem(o, severity_of(problem), problem, problem->found->path, text);
}

static void observe_step(const struct observer *o, const struct step *step)
{
    struct arena *arena = o->machine->arena;
    const struct problem *problem = &step->problem;
    bool wrong_copy = problem->loads && problem->kind != PROBLEM_HOST_WHEEL;
    struct observation *observation;
    struct vec remedies = {0};

    if (wrong_copy && problem->kind > PROBLEM_TOO_OLD) {
        observation = observe_wrong_copy(o, step);
    } else {
        const char *target = object_real_path(step->target);
        struct cause cause = {
            "remap", step->name, target, report_step(arena, step, NULL),
            text_format(arena, "%s -> %s", step->name,
                        step->pair || step->basis ? path_base(target) : path_dir(arena, target))};

        observation = findings_observe(o->findings, o->unit, SEVERITY_RESCUED, cause, o->subject,
                                       problem->edge);
    }
    if (!observation)
        return;

    /* An alias whose target is gone stops the program unless cudashim is there. */
    if (problem->kind == PROBLEM_UNLOADABLE && alias_target(problem->found->elf)) {
        ways_add_shim(o->findings, observation, o->plan, false);
        observation = observe_problem(
            o, SEVERITY_WARNING, &(struct problem){PROBLEM_ALIAS, problem->edge, problem->found},
            problem->found->path, report_refusal(o->plan, &(struct refusal){.problem = *problem}));
    } else {
        ways_add_shim(o->findings, observation, o->plan, wrong_copy);
    }
    if (problem->kind != PROBLEM_UNLOADABLE || alias_target(problem->found->elf))
        remedy_add_for_found(o->plan->situation, problem, &remedies);
    findings_advise(o->findings, observation, &remedies);
}

void observe_plan(struct findings *findings, struct unit *unit, const struct subject *subject,
                  const struct plan *plan)
{
    struct observer o = {findings, findings->cli->machine, unit, subject, plan};

    unit->outcome =
        plan->would_load && plan->outcome == OUTCOME_RESCUED ? OUTCOME_FINE : plan->outcome;
    vec_each(const struct refusal, refusal, &plan->refusals)
        observe_refusal(&o, refusal, SEVERITY_BROKEN);
    vec_each(const struct refusal, caution, &plan->cautions) {
        if (caution->problem.kind == PROBLEM_ALIAS)
            observe_alias(&o, &caution->problem);
        else
            observe_refusal(&o, caution, severity_of(&caution->problem));
    }
    vec_each(const struct step, step, &plan->steps) {
        observe_step(&o, step);
        /* A part is opened later, so its absence did not count against the load. */
        if (!step->problem.loads && unit->outcome == OUTCOME_FINE)
            unit->outcome = OUTCOME_RESCUED;
    }
}

/* Sets what CUDA the unit itself links or opens. */
static void note_cuda(struct machine *machine, struct unit *unit, const struct subject *subject)
{
    struct vec core = {0};

    vec_each(const struct edge, edge, &subject->plan->closure->edges) {
        const struct libname *name = edge->step && !edge->from
                                         ? edge->step->soname
                                         : catalog_name(&machine->catalog, edge->name);

        if (!name->library || name->library->driver || (!edge->from && !subject->opening) ||
            (edge->from && object_name(machine, edge->from->object)->library))
            continue;
        unit->uses_cuda = true;
        vec_push(machine->arena, &core,
                 edge->to && catalog_is_link_name(name)
                     ? object_name(machine, edge->to->object)->full
                     : name->full);
    }
    unit->generation = generation_only(provenance_of_sonames(machine, &core));
    unit->uses_cuda |= subject->host && subject->file && extension_of(machine, subject->file) &&
                       provenance_built_for(machine, subject->host->library);
}

void observe_subject(void *context, const struct subject *subject)
{
    struct findings *findings = context;
    struct cli *cli = findings->cli;
    const struct opening *opening = subject->opening;
    struct unit *unit = findings_unit(
        findings, findings_group(findings, subject->package, subject->path), subject->path);

    unit->named = subject->named;
    unit->of_host = subject->of_host && !opening;
    unit->executable = subject->plan->situation->request->starts;
    if (opening) {
        unit->parent =
            opening->grounds & ~(GROUNDS_DECLARED | GROUNDS_NEEDED) ? findings->last_file : NULL;
        unit->grounds = opening->grounds;
        unit->addon = opening->library->addon ||
                      (!(opening->grounds & GROUNDS_DECLARED) &&
                       builtin_flag(cli->machine->arena, opening->library->section, "occasional"));
        /* Once one file of a package has opened it, it is there for the others. */
        if (subject->package && !subject->named)
            unit->variant_of = path_join(cli->arena, subject->package->info, opening->names.at[0]);
        unit->driver = opening->library->driver;
        /* A package that has the rest of CUDA linked in shows only this. */
        unit->group->uses_cuda |=
            opening->library == catalog_role(&cli->machine->catalog, "driver");
        unit->dispensable = opened_trait(cli, subject->package, "optional");
    } else {
        findings->last_file = unit;
        if (!unit->executable && !findings->interpreter)
            findings->interpreter = subject->environment->interpreter;
    }
    note_cuda(cli->machine, unit, subject);
    if (!opening && !unit->named && !unit->executable)
        unit->variant_of = relevance_variant_key(findings, unit);
    if ((unit->uses_cuda || unit->group->uses_cuda) && subject->package && !unit->group->declared)
        unit->group->declared = opening && opening->generation
                                    ? opening->generation
                                    : provenance_of_package(cli->machine, subject->package);
    observe_plan(findings, unit, subject, subject->plan);
    audit_subject(findings, unit, subject);
}
