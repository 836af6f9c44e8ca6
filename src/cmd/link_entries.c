#include "cmd/cmd.h"

static void say(struct links *l, const char *text)
{
    output_error(l->cli, "%s", text_printable(l->cli->arena, text));
}

/* A directory of links replaces the shim, so advice to use the shim is left out. */
static void advise(struct links *l, const struct vec *remedies, char **paths)
{
    struct vec others = {0};

    vec_each(const struct remedy, remedy, remedies)
        if (remedy->kind != REMEDY_ENABLE && remedy->kind != REMEDY_PRELOAD &&
            remedy->kind != REMEDY_RUN && remedy->kind != REMEDY_LINK)
            vec_push(l->cli->arena, &others, remedy);

    struct vec lines = advice_lines(l->cli, &others, paths);

    vec_each(const char, line, &lines)
        say(l, text_format(l->cli->arena, "to fix: %s", line));
}

static void add_entry(struct links *l, const struct entry *entry)
{
    struct arena *arena = l->cli->arena;

    vec_each(const struct entry, earlier, &l->entries) {
        if (!streq(earlier->name, entry->name))
            continue;
        if (!fs_same(arena, earlier->target, entry->target)) {
            say(l, text_format(arena, "%s would have to be both %s and %s; use two directories",
                               entry->name, earlier->target, entry->target));
            l->blocked = true;
        }
        return;
    }
    vec_push(arena, &l->entries, entry);
}

/*
 * Other programs may rely on an entry, so one program's own search path does not make it needless.
 * LD_LIBRARY_PATH does only if that is also how the entry is reached.
 */
static bool is_found_by_all(const struct links *l, const struct plan *plan, const char *name)
{
    const struct situation *s = plan->situation;
    struct vec dirs = {0};

    vec_each(const char, dir, &s->process->variable_dirs)
        if (fs_same(s->arena, dir, l->dir))
            dirs = s->process->variable_dirs;

    const struct object *found = loader_find(s->machine, s->process, &dirs, true, name);

    return found && !loader_obstacle(s->machine, s->process, found, true);
}

static void add_plan(struct links *l, const struct plan *plan)
{
    struct arena *arena = l->cli->arena;

    if (plan->outcome == OUTCOME_BROKEN)
        return;
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (edge->to && !edge->remap && catalog_name(l->cli->machine, edge->name)->library &&
            is_found_by_all(l, plan, edge->name))
            vec_push(arena, &l->needless, text_copy(arena, edge->name));
    vec_each(const struct remap, remap, &plan->remaps) {
        if (strchr(remap->name, '/') || !streq(remap->name, text_printable(arena, remap->name))) {
            say(l, text_format(arena, "%s is not a name that a directory can supply", remap->name));
            l->incomplete = true;
            continue;
        }
        add_entry(l, entry_for_remap(l->cli, plan, remap));
        if (remap->problem.found)
            say(l, text_format(arena, "note: the loader must search %s before it reaches %s",
                               l->dir, remap->problem.found->path));
    }
}

/* A subject's entries, kept until it is known whether the subject matters. */
struct pending {
    const struct unit *unit;
    struct links links;
};

struct visitor {
    struct links *links;
    struct findings findings;
    struct vec pending;
};

static void visit(void *context, const struct subject *subject)
{
    struct visitor *v = context;
    struct links own = {v->links->cli, v->links->dir};

    observe_subject(&v->findings, subject);
    add_plan(&own, subject->plan);
    if (own.entries.n || own.needless.n || own.incomplete)
        vec_push(own.cli->arena, &v->pending,
                 arena_make(own.cli->arena, struct pending,
                            v->findings.units.at[v->findings.units.n - 1], own));
}

bool links_for_paths(struct links *l, char **paths)
{
    struct cli *cli = l->cli;
    struct visitor v = {l, .findings.cli = cli};
    struct files files = {0};

    for (char **path = paths; *path; path++)
        if (!files_add(cli, &files, *path))
            return false;
    scan_run(cli, &files, visit, &v);
    findings_conclude(&v.findings);
    vec_each(const struct pending, pending, &v.pending) {
        /* Skip unused alternatives: they may need another copy than the build that is used. */
        if (pending->unit->build.family && pending->unit->relevance == RELEVANCE_OPTIONAL)
            continue;
        vec_each(const struct entry, entry, &pending->links.entries)
            add_entry(l, entry);
        vec_extend(cli->arena, &l->needless, &pending->links.needless);
        l->incomplete |= pending->links.incomplete;
    }
    vec_each(const struct finding, finding, &v.findings.list) {
        const struct library *library = catalog_name(cli->machine, finding->cause.name)->library;
        bool linked = false;

        vec_each(const struct entry, entry, &l->entries)
            linked |= streq(entry->name, finding->cause.name);
        /* An image is built without the driver that it will run on. */
        if (finding->severity != SEVERITY_BROKEN || linked ||
            (library && library->driver && finding->cause.kind == CAUSE_MISSING))
            continue;
        say(l, finding->cause.text);
        l->incomplete = true;
    }
    if (l->incomplete)
        advise(l, &v.findings.remedies, paths);
    return true;
}

/* The linker does not read LD_LIBRARY_PATH, and what it links may run without that. */
static const struct plan *plan_without_variable(struct cli *cli, const char *name)
{
    struct process process = context_process(cli, interpreter_chosen(cli));

    process.passing_dirs = process.variable_dirs;
    process.variable_dirs = (struct vec){0};

    struct request request = context_open(cli, &process, name, NULL);

    request.strictness = FIX_FAILURES;
    request.driver_later = true;
    return plan_make(cli->machine, &process, &request);
}

/* Adds the ".so" name, and also the soname if programs that link it would not find that. */
static void add_link_name(struct links *l, const char *name)
{
    struct cli *cli = l->cli;
    const struct plan *plan = plan_without_variable(cli, name);
    const struct remap *remap = plan->outcome == OUTCOME_RESCUED ? plan->root->remap : NULL;
    const char *stub;

    if (remap && !remap_needs_alias(remap) && !object_name(cli->machine, remap->target)->hashed) {
        add_entry(l, entry_link(cli, name, remap->target->path));
        add_plan(l, plan_without_variable(cli, remap->soname->full));
        /* Opened through the link, it does not find what lies beside its file. */
        vec_each(const struct edge, edge, &plan->root->to->edges)
            if (edge->part)
                add_plan(l, plan_without_variable(cli, edge->name));
    } else if (plan->would_load && !toolchain_finds(cli, name) && !plan->root->to->object->loaded &&
               !judge_copy(cli->machine, plan->situation->process, plan->root->to->object, SOME_GPU)
                    .text) {
        /* Only the loader's cache has it. */
        add_entry(l, entry_link(cli, name, plan->root->to->object->path));
    } else if (!plan->root->to && streq(name, toolchain_driver_name(cli)) &&
               (stub = toolchain_driver_stub(cli))) {
        /* Neither ldconfig nor the loader looks into that subdirectory. */
        add_entry(l, entry_link(cli, path_join(cli->arena, "stubs", name), stub));
        say(l, text_format(cli->arena, "note: there is no driver, only its stub; link with -L%s",
                           text_quote(cli->arena, path_join(cli->arena, l->dir, "stubs"))));
    }

    const struct load_error *error = plan->errors.n ? plan->errors.at[0] : NULL;

    if (error && error->rule) {
        struct vec remedies = {0};

        say(l, report_load_error(plan, error));
        advice_for_error(cli, &remedies, plan, error);
        advise(l, &remedies, (char *[]){(char *)name, NULL});
        l->incomplete = true;
    }
}

void links_for_linker(struct links *l)
{
    table_each(library, table_libraries) {
        const struct libname *name = catalog_compose(l->cli->machine, library->stem, "");

        if (catalog_is_link_name(name) && !library->internal)
            add_link_name(l, name->full);
    }
}
