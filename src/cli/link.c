#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/findings.h"
#include "cli/manifest.h"
#include "cli/output.h"
#include "plan/advice.h"
#include "plan/report.h"
#include "search/loader.h"

enum {
    LABEL_WIDTH = 14
};

struct linker {
    struct cli *cli;
    struct manifest manifest;
    struct vec owned, entries;
    json_t *json;
    bool incomplete; /* something stays broken */
    bool blocked;    /* nothing may be written */
};

static void report(struct linker *l, const char *action, const struct entry *entry)
{
    struct cli *cli = l->cli;
    const char *path = path_join(cli->arena, l->manifest.dir, entry->name);
    const char *kind = entry->alias.size ? "alias" : "link";

    if (cli->options & OPTION_JSON)
        json_array_append_new(l->json, json_pack("{s:s, s:o, s:o, s:s?}", "action", action, "path",
                                                 output_string(cli, path), "target",
                                                 output_string(cli, entry->target), "kind",
                                                 entry->target ? kind : NULL));
    else
        output_line(
            cli, COLOUR_GREEN, LABEL_WIDTH,
            cli->options & OPTION_DRY_RUN ? text_format(cli->arena, "would %s", action) : action,
            entry->target ? text_format(cli->arena, "%s -> %s (%s)", path, entry->target, kind)
                          : path);
}

static void complain(struct linker *l, bool *flag, const char *text)
{
    output_error(l->cli, "%s", text_printable(l->cli->arena, text));
    *flag = true;
}

static void add_entry(struct linker *l, const struct entry *entry)
{
    struct arena *arena = l->cli->arena;

    vec_each(const struct entry, earlier, &l->entries) {
        if (!streq(earlier->name, entry->name))
            continue;
        if (!fs_same(arena, earlier->target, entry->target))
            complain(l, &l->blocked,
                     text_format(arena, "%s would have to be both %s and %s; use two directories",
                                 entry->name, earlier->target, entry->target));
        return;
    }
    vec_push(arena, &l->entries, entry);
}

static void add_plan(struct linker *l, const struct plan *plan)
{
    struct arena *arena = l->cli->arena;
    bool noted = false;

    if (plan->refusals.n)
        return;
    vec_each(const struct step, step, &plan->steps) {
        if (strchr(step->name, '/') || !streq(step->name, text_printable(arena, step->name)))
            complain(
                l, &l->incomplete,
                text_format(arena, "%s is not a name that a directory can supply", step->name));
        else if (!step_is_idle(step))
            add_entry(l, entry_for_step(l->cli, plan, step));
        if (step->replaces && !step_is_idle(step))
            complain(l, &noted,
                     text_format(arena, "note: the loader must search %s before it reaches %s",
                                 l->manifest.dir, step->replaces->path));
    }
}

static bool plan_paths(struct linker *l, char **paths)
{
    struct cli *cli = l->cli;
    struct survey survey = {0};
    struct findings findings = {.cli = cli};

    for (; *paths; paths++)
        if (!survey_add(cli, &survey, *paths))
            return false;
    survey_plan(cli, &survey);
    vec_each(const struct subject, subject, &survey.subjects)
        add_plan(l, subject->plan);

    findings_from_plans(&findings, &survey);
    vec_each(const struct finding, finding, &findings.list)
        if (finding->severity == SEVERITY_BROKEN)
            complain(l, &l->incomplete, finding->text);

    const char *advice = findings.refusals.n
                             ? advice_command(cli->machine, findings.snapshot, &findings.refusals)
                             : NULL;

    if (advice)
        output_error(cli, "try: %s", advice);
    return true;
}

/*
 * What a -dev package would add, and the soname too where programs linked to it would not find
 * it.
 */
static void plan_link_name(struct linker *l, const struct libname *name)
{
    struct cli *cli = l->cli;
    const struct plan *plan = plan_make(cli->machine, context_for_name(cli, name->full, NULL));
    const struct edge *request = plan->closure->edges.at[0];
    const char *stub;
    bool noted;

    if (request->step && !plan->refusals.n && !step_needs_alias(request->step)) {
        struct object *target = request->step->target;

        if (object_name(cli->machine, target)->hashed)
            return;
        add_entry(l, entry_link(cli, name->full, target->path));
        add_plan(l,
                 plan_make(cli->machine, context_for_name(cli, request->step->soname->full, NULL)));
    } else if (!request->to && streq(name->full, "libcuda.so") && (stub = entry_driver_stub(cli))) {
        /* Neither ldconfig nor the loader looks into that subdirectory. */
        add_entry(l, entry_link(cli, "stubs/libcuda.so", stub));
        complain(
            l, &noted,
            text_format(cli->arena, "note: there is no driver, only its stub; link with -L%s",
                        text_quote(cli->arena, path_join(cli->arena, l->manifest.dir, "stubs"))));
    }
    vec_each(const struct refusal, refusal, &plan->refusals)
        if (refusal->rule)
            complain(l, &l->incomplete, report_remedy(cli->arena, refusal, NULL));
}

static void plan_link_names(struct linker *l)
{
    struct catalog *catalog = &l->cli->machine->catalog;
    struct vec stems = catalog_stems(catalog);

    vec_each(const char, stem, &stems)
        if (catalog_is_link_name(catalog_compose(catalog, stem, "")))
            plan_link_name(l, catalog_compose(catalog, stem, ""));
}

/* Returns the entries that are not in place yet. */
static struct vec pending_entries(struct linker *l)
{
    struct cli *cli = l->cli;
    struct vec pending = {0};

    vec_each(const struct entry, entry, &l->entries) {
        const char *path = path_join(cli->arena, l->manifest.dir, entry->name);
        uint64_t there = entry_hash_at(cli, path);
        bool ours = vec_has(&l->owned, entry->name);

        if (there == entry_hash(entry) ||
            (there && !ours && fs_same(cli->arena, path, entry->target)))
            report(l, "keep", entry);
        else if (!there || ours)
            vec_push(cli->arena, &pending, entry);
        else
            complain(
                l, &l->blocked,
                text_format(cli->arena, "%s is in the way, and cudashim did not make it", path));
    }
    return pending;
}

/* The manifest goes first, so that whatever is interrupted can be repeated or removed. */
static int write_entries(struct linker *l, const struct vec *pending)
{
    struct cli *cli = l->cli;
    bool real = !(cli->options & OPTION_DRY_RUN);
    size_t done = 0;

    vec_each(const struct entry, entry, pending)
        manifest_add(cli, &l->manifest, entry);

    int error = real && pending->n ? manifest_save(cli, &l->manifest) : 0;

    for (; real && !error && done < pending->n; done += !error) {
        const struct entry *entry = pending->at[done];

        error = entry_write(cli, l->manifest.dir, entry, vec_has(&l->owned, entry->name));
    }
    vec_each(const struct entry, entry, pending) {
        bool replaced = vec_has(&l->owned, entry->name);

        if (!error)
            report(l, replaced ? "update" : "create", entry);
        else if (done && done-- && !replaced)
            unlink(path_join(cli->arena, l->manifest.dir, entry->name));
    }
    return error;
}

static int remove_entries(struct linker *l)
{
    struct cli *cli = l->cli;

    vec_each(const char, name, &l->owned) {
        const char *path = path_join(cli->arena, l->manifest.dir, name);

        if (!(cli->options & OPTION_DRY_RUN) && unlink(path) != 0)
            return errno;
        if (!(cli->options & OPTION_DRY_RUN) && strchr(name, '/'))
            rmdir(path_dir(cli->arena, path));
        report(l, "remove", &(struct entry){.name = name});
    }
    return 0;
}

static int link_command(struct cli *cli)
{
    struct linker l = {.cli = cli, .json = json_array()};
    const char *dir = context_resolved(cli, fs_absolute(cli->arena, cli->arguments[0]));
    char **paths = cli->arguments + 1;
    bool removing = cli->options & OPTION_REMOVE;
    struct vec pending = {0};

    if (removing && *paths) {
        output_error(cli, "--remove takes only the directory");
        return EXIT_USAGE;
    }
    if (!manifest_open(cli, &l.manifest, dir))
        return EXIT_USAGE;
    l.owned = manifest_owned(cli, &l.manifest);
    /* Planning as if earlier runs had left nothing makes the result the same each time. */
    vec_each(const char, name, &l.owned) {
        machine_hide(cli->machine, path_join(cli->arena, dir, name));
        machine_hide(cli->machine,
                     path_join(cli->arena, fs_absolute(cli->arena, cli->arguments[0]), name));
    }
    if (!removing) {
        output_rule_errors(cli);
        if (!*paths)
            plan_link_names(&l);
        else if (!plan_paths(&l, paths))
            return EXIT_USAGE;
        pending = pending_entries(&l);
    }
    if (l.blocked) {
        output_error(cli, "nothing was changed");
        return EXIT_BROKEN;
    }

    int error = removing ? remove_entries(&l) : write_entries(&l, &pending);

    if (!(cli->options & OPTION_DRY_RUN) && (removing || pending.n)) {
        manifest_prune(cli, &l.manifest);

        int saving = manifest_save(cli, &l.manifest);

        error = error ? error : saving;
    }
    if (error)
        output_failure(cli, dir, error);
    if (cli->options & OPTION_JSON)
        output_json(cli, json_pack("{s:o}", "entries", l.json));
    else if (!l.incomplete && !(removing ? l.owned.n : l.entries.n))
        puts("Nothing to do.");
    return error || l.incomplete ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_link = {
    .name = "link",
    .usage = "[--dry-run] [--json] DIR [PATH...] | --remove DIR",
    .summary = "Write the links and aliases that programs need, for use without a preload",
    .help = "Without a PATH, writes the missing .so links for the linker. Never overwrites or "
            "removes a\n"
            "file that it did not make.\n\n"
            "  --dry-run  only say what would be done\n"
            "  --remove   remove what earlier runs made in DIR\n"
            "  --json     report for programs\n\n"
            "Examples:\n"
            "  cudashim link /usr/local/lib /app/server && ldconfig\n"
            "  sudo cudashim link /usr/local/lib      # for -lcuda under sudo make or CMake\n",
    .options = OPTION_DRY_RUN | OPTION_REMOVE | OPTION_JSON,
    .fewest = 1,
    .most = -1,
    .run = link_command,
};
