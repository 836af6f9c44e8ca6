/* Loads that succeed but are wrong. */
#include "base/text.h"
#include "cli/context.h"
#include "cli/findings.h"
#include "plan/report.h"
#include "search/environment.h"
#include "search/flaw.h"
#include "search/loader.h"
#include "search/package.h"

struct audit {
    struct findings *findings;
    struct machine *machine;
    const struct subject *subject; /* may be NULL */
    const struct snapshot *snapshot;
    const struct edge *edge;
    struct object *taken; /* the copy that the edge gets */
};

static void add(const struct audit *a, enum severity severity, const char *kind, const char *text)
{
    findings_add(a->findings,
                 (struct finding){severity,
                                  kind,
                                  a->edge->name,
                                  a->taken->path,
                                  text_format(a->machine->arena, "%s: %s", a->edge->name, text),
                                  {0}},
                 a->subject, a->edge);
}

static const char *versioned(struct machine *machine, struct object *object)
{
    const char *version = package_version(machine, object);

    const char *path = object_real_path(object);

    return *version ? text_format(machine->arena, "%s (%s)", path, version) : path;
}

static bool lies_in(struct arena *arena, const struct object *object, const struct vec *dirs)
{
    return vec_has(dirs, path_dir(arena, object->path));
}

static void audit_flaw(const struct audit *a)
{
    struct arena *arena = a->machine->arena;
    const char *flaw = flaw_at_run_time(a->machine, a->snapshot, a->taken);
    const struct library *library = object_name(a->machine, a->taken)->library;
    const char *dir = path_dir(arena, a->taken->path);

    if (!flaw)
        return;

    bool misplaced = library->driver || package_is_stub(a->machine, a->taken);

    add(a, SEVERITY_BROKEN, library->driver || !misplaced ? "driver" : "stub",
        text_format(arena, "the loader takes %s: %s", a->taken->path, flaw));
    if (!misplaced) {
        vec_add(arena, &a->findings->commands,
                "# update the NVIDIA driver, or install builds for an older CUDA");
    } else if (vec_has(&a->snapshot->dirs.environment, dir)) {
        struct vec rest = {0};

        vec_each(const char, other, &a->snapshot->dirs.environment)
            if (!streq(other, dir))
                vec_push(arena, &rest, other);
        vec_add(arena, &a->findings->commands,
                rest.n ? text_format(arena, "export LD_LIBRARY_PATH=%s",
                                     text_quote(arena, text_join(arena, &rest, ":")))
                       : "unset LD_LIBRARY_PATH");
    } else {
        vec_add(arena, &a->findings->commands,
                text_format(arena, "# take %s off the loader's path (ld.so.conf or RPATH)",
                            text_quote(arena, dir)));
    }
}

/*
 * A newer copy than the one taken, or NULL. What a package brings along is a choice, no
 * accident.
 */
static struct object *find_newer(const struct audit *a)
{
    struct machine *machine = a->machine;
    struct object *needer = edge_needer(a->snapshot, a->edge);
    const char *version = package_version(machine, a->taken);
    bool own =
        needer && lies_in(machine->arena, a->taken, loader_own_dirs(machine, a->snapshot, needer));
    struct copies copies = {
        .machine = machine,
        .snapshot = a->snapshot,
        .query = {.name = object_name(machine, a->taken),
                  .needer = needer,
                  .needer_dirs = edge_dirs(a->snapshot, a->edge)},
    };

    if (!*version || environment_site_of(machine->arena, a->taken->path))
        return NULL;
    for (const struct copy *copy; (copy = copies_next(&copies));) {
        bool installed_by_user =
            copy->tier <= TIER_CONDA ||
            lies_in(machine->arena, copy->object, &a->snapshot->dirs.environment);
        unsigned generation = package_generation(machine, copy->object);

        if ((!own || installed_by_user) &&
            version_compare(package_version(machine, copy->object), version) > 0 &&
            !flaw_find(machine, a->snapshot, copy) &&
            (!generation || !package_generation(machine, a->taken) ||
             generation == package_generation(machine, a->taken)))
            return copy->object;
    }
    return NULL;
}

static void audit_shadow(const struct audit *a)
{
    struct arena *arena = a->machine->arena;
    struct object *newer = map_get(&a->findings->audited, a->taken->path);

    if (!newer) {
        newer = find_newer(a);
        newer = *map_slot(arena, &a->findings->audited, a->taken->path) = newer ? newer : a->taken;
    }
    if (newer == a->taken || plan_refusal(a->subject->plan, a->edge->name))
        return;
    add(a, SEVERITY_WARNING, "shadowed",
        text_format(arena, "the loader takes %s, which shadows the newer %s",
                    versioned(a->machine, a->taken), versioned(a->machine, newer)));
    vec_add(arena, &a->findings->commands,
            report_rule_command(arena, a->edge->name, "min_version",
                                package_version(a->machine, newer)));
    findings_need_run(a->findings, a->subject);
}

static void audit_siblings(const struct audit *a)
{
    struct object *needer = a->edge->from ? a->edge->from->object : NULL;

    if (edge_joins_siblings(a->machine, a->edge) && !package_shared(a->machine, needer, a->taken))
        add(a, SEVERITY_WARNING, "siblings",
            text_format(a->machine->arena,
                        "%s is from another installation than %s, which needs it",
                        versioned(a->machine, a->taken), versioned(a->machine, needer)));
}

/* One process holds one copy of a soname, so the module that comes second gets the other's. */
static void audit_conflict(const struct audit *a)
{
    struct arena *arena = a->machine->arena;
    const struct vec *programs = &a->snapshot->programs;
    const char *key = path_join(arena, programs->n ? programs->at[0] : "", a->edge->name);
    const struct audit *first = map_get(&a->findings->copy_used, key);

    if (!first) {
        *map_slot(arena, &a->findings->copy_used, key) =
            memcpy(arena_new(arena, struct audit), a, sizeof(*a));
        return;
    }
    if (first->taken->elf == a->taken->elf || first->subject == a->subject ||
        (*package_version(a->machine, a->taken) &&
         streq(package_version(a->machine, a->taken), package_version(a->machine, first->taken))))
        return;

    const char *text =
        text_format(arena, "modules need different copies, and the first to load wins: %s and %s",
                    versioned(a->machine, first->taken), versioned(a->machine, a->taken));

    add(first, SEVERITY_WARNING, "conflict", text);
    add(a, SEVERITY_WARNING, "conflict", text);
}

void findings_from_audit(struct findings *findings, const struct subject *subject)
{
    struct machine *machine = findings->cli->machine;

    vec_each(const struct edge, edge, &subject->plan->closure->edges) {
        if (!edge->to || edge->step || edge->assumed || strchr(edge->name, '/'))
            continue;

        struct audit a = {findings, machine, subject, subject->snapshot, edge, edge->to->object};
        const struct library *library = object_name(machine, a.taken)->library;
        /* One of NVIDIA's own libraries is not what a program starts from. */
        bool module = subject->named || !object_name(machine, subject->file)->library;

        if (library)
            audit_flaw(&a);
        if (library && module && !library->driver) {
            audit_shadow(&a);
            audit_siblings(&a);
        }
        if (module && !subject->later && (library || subject->named))
            audit_conflict(&a);
    }
}

void findings_from_driver(struct findings *findings)
{
    struct machine *machine = findings->cli->machine;
    const struct snapshot *snapshot = context_for_name(findings->cli, "libcuda.so.1", NULL);
    struct edge edge = {.name = snapshot->request};
    struct audit a = {findings, machine, NULL,
                      snapshot, &edge,   loader_loadable(machine, snapshot, edge.name)};

    if (a.taken)
        audit_flaw(&a);
}
