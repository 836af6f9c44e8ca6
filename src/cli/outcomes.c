/* From plans to findings, telling a broken package from an optional module of a working one. */
#include "base/text.h"
#include "cli/findings.h"
#include "plan/report.h"
#include "search/environment.h"

/* The top-level package that holds a file, or else its directory. */
static const char *package_of(struct arena *arena, const char *path)
{
    const char *site = environment_site_of(arena, path);

    if (!site)
        return path_dir(arena, path);

    /* CuPy is cupy, cupyx and cupy_backends. */
    const char *name = path + strlen(site) + 1;

    return text_slice(arena, path, (size_t)(name - path) + strcspn(name, "/_."));
}

static bool uses_cuda(struct machine *machine, const struct subject *subject)
{
    vec_each(const struct node, node, &subject->plan->closure->nodes)
        if (object_name(machine, node->object)->library)
            return true;
    return false;
}

/* By package: whether something in it loads, and whether something that uses CUDA does. */
struct working {
    struct map any, cuda;
};

static struct working find_working(struct cli *cli, const struct survey *survey)
{
    struct working working = {0};

    vec_each(const struct subject, subject, &survey->subjects) {
        const char *package = package_of(cli->arena, subject->file->path);

        if (subject->later || subject->plan->refusals.n)
            continue;
        *map_slot(cli->arena, &working.any, package) = (void *)subject;
        if (uses_cuda(cli->machine, subject))
            *map_slot(cli->arena, &working.cuda, package) = (void *)subject;
    }
    return working;
}

static bool is_optional(struct cli *cli, const struct working *working,
                        const struct subject *subject, const struct refusal *refusal)
{
    const struct libname *name = catalog_name(&cli->machine->catalog, refusal->name);
    const struct library *library = name->library;
    const char *package = package_of(cli->arena, subject->file->path);
    bool in_package = environment_site_of(cli->arena, subject->file->path);
    bool cuda_works = map_get(&working->cuda, package);

    /* A string is only a hint that the library will be opened. */
    if (subject->later && (!library || library->driver || (library->addon && !refusal->candidate) ||
                           (!subject->named && (cuda_works || !*name->version))))
        return true;
    if (subject->named || refusal->kind != PROBLEM_MISSING)
        return false;
    /* A machine without a driver is not a fault of the packages. */
    if (library && library->driver)
        return true;
    if (subject->file->elf->executable)
        return in_package && (library ? cuda_works : map_get(&working->any, package) != NULL);
    if (refusal->needer != subject->file &&
        !(refusal->needer && refusal->needer->elf == subject->file->elf))
        return false;
    return library ? library->addon && cuda_works : in_package && map_get(&working->any, package);
}

static const struct edge *edge_named(const struct plan *plan, const char *name)
{
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (streq(edge->name, name))
            return edge;
    return NULL;
}

static const char *kind_of(const struct refusal *refusal)
{
    static const char *const kinds[] = {
        [PROBLEM_MISSING] = "missing",   [PROBLEM_UNLOADABLE] = "unloadable",
        [PROBLEM_LACKING] = "symbols",   [PROBLEM_TOO_OLD] = "min-version",
        [PROBLEM_STRANGER] = "siblings", [PROBLEM_UNDEFINED] = "symbols",
        [PROBLEM_LIMIT] = "limit",
    };

    return kinds[refusal->kind];
}

static void need_shim(struct findings *findings, const struct subject *subject, bool enforced)
{
    if (enforced || (subject->file->elf->executable && !subject->later))
        findings_need_run(findings, subject);
    else
        findings->wants_preload = true;
}

static void add_refusals(struct findings *findings, const struct working *working,
                         const struct subject *subject)
{
    struct cli *cli = findings->cli;
    bool optional = false;

    /* One optional library makes the module optional, with all else that it lacks. */
    vec_each(const struct refusal, refusal, &subject->plan->refusals) {
        const struct library *library =
            catalog_name(&cli->machine->catalog, refusal->name)->library;

        optional |= !(library && library->driver) && is_optional(cli, working, subject, refusal);
    }
    vec_each(const struct refusal, refusal, &subject->plan->refusals) {
        bool broken = !optional && !is_optional(cli, working, subject, refusal);
        const struct object *copy = refusal->found ? refusal->found : refusal->candidate;

        findings_add(findings,
                     (struct finding){broken ? SEVERITY_BROKEN : SEVERITY_OPTIONAL,
                                      kind_of(refusal),
                                      refusal->name,
                                      copy ? copy->path : NULL,
                                      report_refusal(cli->arena, refusal),
                                      {0}},
                     subject, edge_named(subject->plan, refusal->name));
        if (!broken)
            continue;
        vec_push(cli->arena, &findings->refusals, refusal);
        if (!findings->snapshot)
            findings->snapshot = subject->snapshot;
        /* What gets installed will most likely not be on the loader's path. */
        if (refusal->install && refusal->install->library && !refusal->install->library->driver)
            need_shim(findings, subject, refusal->kind == PROBLEM_TOO_OLD);
    }
}

static void add_steps(struct findings *findings, const struct subject *subject)
{
    struct arena *arena = findings->cli->arena;

    vec_each(const struct step, step, &subject->plan->steps) {
        if (step_is_idle(step))
            continue;

        const char *text = text_format(arena, "%s -> %s (%s)", step->name,
                                       object_real_path(step->target), report_how(arena, step));

        findings_add(
            findings,
            (struct finding){
                SEVERITY_RESCUED, "remap", step->name, object_real_path(step->target), text, {0}},
            subject, edge_named(subject->plan, step->name));
        need_shim(findings, subject, step->enforced);
    }
}

void findings_from_plans(struct findings *findings, const struct survey *survey)
{
    struct working working = find_working(findings->cli, survey);

    vec_each(const struct subject, subject, &survey->subjects) {
        size_t before = findings->refusals.n;

        add_refusals(findings, &working, subject);
        /* What will be rescued once the rest is installed belongs to the fix. */
        if (!subject->plan->refusals.n || findings->refusals.n > before)
            add_steps(findings, subject);
    }
}
