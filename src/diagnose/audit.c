#include "diagnose/diagnose.h"

struct audit {
    struct findings *findings;
    struct machine *machine;
    struct unit *unit;
    const struct subject *subject;
    const struct situation *s;
    const struct edge *edge;
    struct object *taken; /* the copy that the edge gets */
};

/* The first module to get a copy of some soname. */
struct first_use {
    struct unit *unit;
    const char *identity, *version, *shown;
};

static struct observation *warn(const struct audit *a, enum cause_kind kind, const char *text)
{
    struct cause cause = {kind, a->edge->name, a->taken->path,
                          text_format(a->machine->arena, "%s: %s", a->edge->name, text)};

    return findings_observe(a->findings, a->unit, SEVERITY_WARNING, cause, a->subject, a->edge);
}

static const char *versioned(struct machine *machine, struct object *object)
{
    const char *version = provenance_version(machine, object), *path = object_real_path(object);

    return *version ? text_format(machine->arena, "%s (%s)", path, version) : path;
}

static bool lies_in(struct arena *arena, const struct object *object, const struct vec *dirs)
{
    return vec_has(dirs, path_dir(arena, object->path));
}

enum flaw_kind audit_copy(struct findings *findings, struct unit *unit,
                          const struct subject *subject, const struct edge *edge,
                          struct object *copy)
{
    struct machine *machine = findings->cli->machine;
    const struct process *process = subject->plan->situation->process;
    struct flaw flaw = judge_copy(machine, process, copy, SOME_GPU);
    struct cause cause = {CAUSE_DRIVER, edge->name, copy->path, flaw.text};
    struct vec remedies = {0};

    if (flaw.kind == FLAW_TOO_NEW) {
        bool extends = subject->framework && subject->file && extension_of(subject->file);

        builds_advise_for_machine(findings->cli, &remedies, process,
                                  extends ? subject->framework->package : subject->package,
                                  provenance_cuda_major(machine, copy));
    } else if (flaw.kind == FLAW_DROPS_GPU && !copy->loaded) {
        struct wanted wanted = {object_name(machine, copy), provenance_cuda_major(machine, copy),
                                .found = copy};
        const char *requirement = installer_requirement(machine, process, &wanted);

        cause.text = text_format(machine->arena, "%s: %s %s", edge->name, versioned(machine, copy),
                                 flaw.text);
        /* Replace the wheel itself, since it would be found before any copy in a store. */
        if (requirement && environment_site_of(machine->arena, copy->path))
            advice_add(findings->cli, &remedies, REMEDY_PACKAGE, "%s",
                       tools_reinstall(machine, process, requirement));
    } else {
        return flaw.kind;
    }

    /* A release that has dropped the GPU fails only if it is used. */
    bool fatal = flaw.kind == FLAW_TOO_NEW;
    struct observation *observation = findings_observe(
        findings, unit, fatal ? SEVERITY_BROKEN : SEVERITY_WARNING, cause, subject, edge);

    observation->beyond_help = fatal;
    findings_advise(findings, observation, &remedies);
    return flaw.kind;
}

/* A newer copy than the one taken, or NULL. A copy that a package ships was chosen on purpose. */
static struct object *find_newer(const struct audit *a)
{
    struct machine *machine = a->machine;
    const struct process *process = a->s->process;
    struct object *needer = edge_needer(a->s, a->edge);

    if (environment_site_of(machine->arena, a->taken->path) ||
        !*provenance_version(machine, a->taken))
        return NULL;

    bool shipped =
        needer && lies_in(machine->arena, a->taken, loader_own_dirs(machine, process, needer));
    struct copies copies = {
        .machine = machine,
        .process = process,
        .query = {.name = object_name(machine, a->taken),
                  .caller = needer ? needer->path : NULL,
                  .caller_dirs = edge_dirs(a->s, a->edge),
                  .skipped_tiers = TIERS_STORES},
    };

    for (const struct copy *copy; (copy = judge_next_newer(&copies, a->taken));)
        if (!shipped || (1U << copy->tier & TIERS_OWN) ||
            lies_in(machine->arena, copy->object, &process->variable_dirs))
            return copy->object;
    return NULL;
}

static bool is_troubled(const struct plan *plan, const struct edge *edge)
{
    vec_each(const struct load_error, error, &plan->errors)
        if (streq(error->problem.edge->name, edge->name))
            return true;
    return false;
}

static void audit_shadow(const struct audit *a)
{
    struct arena *arena = a->machine->arena;
    const char *path = map_get(&a->findings->shadows, a->taken->path);

    if (!path) {
        const struct object *found = find_newer(a);

        path = *map_slot(a->findings->cli->arena, &a->findings->shadows, a->taken->path) =
            text_copy(a->findings->cli->arena, found ? found->path : "");
    }

    struct object *newer = *path ? machine_valid_object(a->machine, path) : NULL;

    if (!newer || is_troubled(a->subject->plan, a->edge))
        return;

    struct observation *observation =
        warn(a, CAUSE_SHADOWED,
             text_format(arena, "the loader takes %s, which shadows the newer %s",
                         versioned(a->machine, a->taken), versioned(a->machine, newer)));
    struct vec remedies = {0};

    advice_for_rule(a->findings->cli, &remedies, a->edge->name,
                    text_format(arena, "min_version = %s", provenance_version(a->machine, newer)),
                    false);
    advice_for_shim(a->findings->cli, &remedies, a->subject->plan, true);
    findings_advise(a->findings, observation, &remedies);
}

/* One process holds one copy of a soname, so the module that comes second gets the other's. */
static void audit_conflict(const struct audit *a)
{
    struct arena *arena = a->machine->arena, *lasting = a->findings->cli->arena;
    const struct vec *programs = &a->s->process->programs;
    const char *key = path_join(arena, programs->n ? programs->at[0] : "", a->edge->name);
    const struct first_use *first = map_get(&a->findings->copies_used, key);

    if (first && (first->unit == a->unit || streq(first->identity, a->taken->identity)))
        return;

    const char *version = provenance_version(a->machine, a->taken);

    if (!first) {
        *map_slot(lasting, &a->findings->copies_used, key) = arena_make(
            lasting, struct first_use, a->unit, text_copy(lasting, a->taken->identity),
            text_copy(lasting, version), text_copy(lasting, versioned(a->machine, a->taken)));
        return;
    }
    if ((*version && streq(version, first->version)) ||
        (a->unit->build.family && a->unit->build.family == first->unit->build.family))
        return;

    struct observation *observation = warn(
        a, CAUSE_CONFLICT,
        text_format(arena, "modules need different copies, and the first to load wins: %s and %s",
                    first->shown, versioned(a->machine, a->taken)));
    struct observation *earlier = findings_observe(a->findings, first->unit, SEVERITY_WARNING,
                                                   observation->cause, NULL, NULL);

    vec_push(lasting, &earlier->chain.paths, first->unit->path);
}

/* The extension's CUDA major if it is known to be another than the framework's; else 0. */
static unsigned other_cuda_major(struct machine *machine, struct object *extension,
                                 struct object *framework)
{
    unsigned own = provenance_built_for(machine, extension),
             theirs = provenance_built_for(machine, framework);

    return theirs && own != theirs ? own : 0;
}

/* What an extension was built for, such as "torch 2.10 and CUDA 12"; or "". */
static const char *built_for(struct machine *machine, struct object *extension,
                             struct object *framework)
{
    struct arena *arena = machine->arena;
    struct package *own = packages_owner(machine->packages, extension->path);
    const struct package *theirs = packages_owner(machine->packages, framework->path);
    const char *pin = own && theirs ? mismatch_pin(machine, own, theirs) : NULL;
    unsigned cuda_major = other_cuda_major(machine, extension, framework);
    struct vec clauses = vec_of(
        arena,
        pin ? text_format(arena, "%s %s", theirs->name, text_replace(arena, pin, ".*", "")) : NULL);

    if (cuda_major)
        vec_push(arena, &clauses, text_format(arena, "CUDA %u", cuda_major));
    return text_join(arena, &clauses, " and ");
}

/* `detail` may be NULL. */
static void note_mismatch(struct findings *findings, struct unit *unit,
                          const struct subject *subject, enum severity severity,
                          struct object *extension, struct object *framework, const char *detail)
{
    struct machine *machine = findings->cli->machine;
    struct arena *arena = machine->arena;
    const struct package *package = packages_owner(machine->packages, extension->path);
    const char *name = package ? package->name : extension->path;
    const char *other = built_for(machine, extension, framework);
    const char *brief =
        text_format(arena, "built for %s, but this is %s", *other ? other : "another release",
                    report_framework(machine, framework));
    struct cause cause = {CAUSE_FRAMEWORK,
                          name,
                          extension->path,
                          text_format(arena, "%s%s%s is %s%s%s", name, package ? " " : "",
                                      package ? package->version : "", brief, detail ? ": " : "",
                                      detail ? detail : ""),
                          brief,
                          text_format(arena, "host %s", package ? package->info : name)};
    struct observation *observation =
        findings_observe(findings, unit, severity, cause, subject, NULL);
    struct vec remedies = {0};

    observation->beyond_help = severity == SEVERITY_BROKEN;
    mismatch_advise(findings->cli, &remedies, subject->plan->situation, extension, framework);
    findings_advise(findings, observation, &remedies);
}

void audit_framework_mismatch(struct findings *findings, struct unit *unit,
                              const struct subject *subject, const struct problem *problem,
                              const char *text)
{
    const struct situation *s = subject->plan->situation;
    bool handle = problem->kind == PROBLEM_FRAMEWORK_HANDLE;

    unit->outcome = OUTCOME_BROKEN;
    note_mismatch(
        findings, unit, subject, SEVERITY_BROKEN,
        handle ? edge_needer(s, problem->edge) : problem->found, problem->framework,
        handle ? text
               : text_format(s->arena, "%s %s", path_base(problem->found->path), problem->text));
}

/* An extension that gets neither a struct nor a handle from its framework may work all the same. */
static void audit_extension(struct findings *findings, struct unit *unit,
                            const struct subject *subject)
{
    struct machine *machine = findings->cli->machine;
    const struct imported *imported = subject->framework;

    if (!imported || !subject->file || subject->opening || subject->package == imported->package ||
        !extension_of(subject->file))
        return;

    const char *other = built_for(machine, subject->file, imported->library);
    bool refuses = package_traits(subject->package)->strict &&
                   other_cuda_major(machine, subject->file, imported->library);

    vec_each(const struct load_error, error, &subject->plan->errors) {
        /* A build without CUDA lacks whole libraries. */
        if (list_matches(table_text(imported->framework->links), error->problem.edge->name)) {
            note_mismatch(findings, unit, subject, SEVERITY_BROKEN, subject->file,
                          imported->library, report_load_error(subject->plan, error));
            return;
        }
    }
    if (*other)
        note_mismatch(findings, unit, subject, refuses ? SEVERITY_BROKEN : SEVERITY_WARNING,
                      subject->file, imported->library, NULL);
}

static void audit_exclusive(struct findings *findings, struct unit *unit,
                            const struct subject *subject)
{
    struct machine *machine = findings->cli->machine;
    const struct library *library = subject->opening->library;

    if (subject->loading_count < 2 || !library->exclusive || !subject->file ||
        !mentions_text(machine, subject->file, table_text(library->exclusive)))
        return;

    const char *text = text_format(machine->arena,
                                   "%s: several majors can be loaded, and the program demands one; "
                                   "take the others off the loader's path",
                                   library->stem);

    findings_observe(findings, unit, SEVERITY_BROKEN,
                     (struct cause){CAUSE_CONFLICT, subject->plan->root->name, NULL, text}, subject,
                     NULL);
}

void audit_subject(struct findings *findings, struct unit *unit, const struct subject *subject)
{
    struct machine *machine = findings->cli->machine;
    /* Skip NVIDIA's own libraries, unless named: no program starts from them. */
    bool module = subject->named || !subject->file || !object_name(machine, subject->file)->library;
    bool too_new = false;

    if (subject->opening && package_traits(subject->package)->optional)
        return;
    if (!subject->opening && !unit->group->nvidias)
        devices_observe(findings, unit, subject);
    audit_extension(findings, unit, subject);
    if (subject->opening)
        audit_exclusive(findings, unit, subject);
    vec_each(const struct edge, edge, &subject->plan->closure->edges) {
        if (!edge->to || edge->remap)
            continue;

        struct audit a = {findings, machine,         unit, subject, subject->plan->situation,
                          edge,     edge->to->object};
        const struct library *library = object_name(machine, a.taken)->library;

        if (library && !too_new)
            too_new = audit_copy(findings, unit, subject, edge, a.taken) == FLAW_TOO_NEW;
        if (edge->assumed && !unit->group->installed && edge->to->via == edge)
            findings_observe(
                findings, unit, SEVERITY_OPTIONAL,
                (struct cause){
                    CAUSE_MISSING, edge->name, a.taken->path,
                    text_format(machine->arena,
                                "%s is not on the loader's path, so the program must load %s first",
                                edge->name, a.taken->path)},
                subject, edge);
        if (!module || edge->assumed || a.taken->loaded || strchr(edge->name, '/'))
            continue;
        if (library && !library->driver)
            audit_shadow(&a);
        if (!subject->opening && (library || subject->named))
            audit_conflict(&a);
    }
}
