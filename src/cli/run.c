#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/cache.h"
#include "cli/context.h"
#include "cli/output.h"
#include "plan/advice.h"
#include "plan/report.h"
#include "search/loader.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

static void extend_variable(struct cli *cli, const char *name, const char *item, bool in_front)
{
    const char *old = getenv(name);
    struct vec items = text_split(cli->arena, old, ":");

    if (vec_has(&items, item))
        return;
    if (items.n)
        item = text_format(cli->arena, "%s:%s", in_front ? item : old, in_front ? old : item);
    if (setenv(name, item, true) != 0)
        arena_fail(cli->arena, errno, name);
}

static const char *cached_link(struct cli *cli, const char *name, const char *target)
{
    struct vec entries = {0};

    vec_push(cli->arena, &entries, entry_link(cli, name, target));
    return cache_dir(cli, &entries);
}

/* The dynamic executable that the kernel would start for `path`, or NULL. */
static struct object *executable_for(struct cli *cli, const char *path)
{
    struct object *file = path ? machine_object(cli->machine, path) : NULL;

    if (file && file->status == ELF_NOT_ELF) {
        const char *head = fs_head(cli->arena, path), *line = head ? text_after(head, "#!") : NULL;

        line = line ? line + strspn(line, " \t") : "";
        file = *line == '/' ? machine_object(cli->machine,
                                             text_slice(cli->arena, line, strcspn(line, " \t\n")))
                            : NULL;
    }
    return file && file->status == ELF_OK && file->elf->executable ? file : NULL;
}

/*
 * Whether an RPATH, which comes before LD_LIBRARY_PATH, leads to the copy that the step
 * replaces.
 */
static bool loses_to_rpath(struct cli *cli, const struct plan *plan, const struct step *step)
{
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (edge->step == step && step->replaces && edge->from &&
            !edge->from->object->elf->runpath &&
            vec_has(&edge->from->inherited, path_dir(cli->arena, step->replaces->path)))
            return true;
    return false;
}

/*
 * Children inherit LD_LIBRARY_PATH, where it would outrank their own RUNPATH. But glibc expands
 * $ORIGIN in it to each executable's directory, so the entries are filed under this one's.
 *
 * Only a preload beats an RPATH. It is given by a bare name, under which other executables find an
 * empty object.
 */
static void expose(struct cli *cli, const struct snapshot *snapshot, const struct plan *plan)
{
    struct arena *arena = cli->arena;
    const char *own = text_format(arena, "for%s", path_dir(arena, snapshot->request));
    struct vec entries = {0}, preloads = {0};

    vec_each(const struct step, step, &plan->steps) {
        if (step_is_idle(step))
            continue;

        struct entry *entry = entry_for_step(cli, plan, step);
        const char *name = step->name;

        if (strchr(name, '/') || loses_to_rpath(cli, plan, step)) {
            name = text_format(arena, "cudashim-%016llx.so", (unsigned long long)entry_hash(entry));

            struct entry *empty = entry_link(cli, path_join(arena, "others", name), NULL);

            empty->alias =
                alias_write(arena, &(struct alias){.soname = name, .guarded = &(struct vec){0}});
            vec_push(arena, &entries, empty);
            vec_push(arena, &preloads, name);
        }
        entry->name = path_join(arena, own, name);
        vec_push(arena, &entries, entry);
    }

    const char *dir = cache_dir(cli, &entries);

    if (preloads.n)
        extend_variable(cli, "LD_LIBRARY_PATH", path_join(arena, dir, "others"), false);
    extend_variable(cli, "LD_LIBRARY_PATH", path_join(arena, dir, "for/${ORIGIN}"), true);
    vec_each(const char, name, &preloads)
        extend_variable(cli, "LD_PRELOAD", name, false);
}

/* Returns false if the command must not start. Other failures are left to glibc's own message. */
static bool supply(struct cli *cli, const struct object *executable)
{
    struct arena *arena = cli->arena;
    struct snapshot *snapshot = context_for_file(cli, executable);
    struct log log = config_log(machine_config(cli->machine));

    snapshot->lazy = !executable->elf->binds_now;

    const struct plan *plan = plan_make(cli->machine, snapshot);

    if ((!plan->steps.n && !plan->refusals.n) || plan_rests_on_guess(arena, snapshot, plan))
        return true;
    vec_each(const struct verdict, verdict, &plan->verdicts)
        log_debug(arena, &log, report_verdict(arena, verdict));
    if (!plan->refusals.n) {
        expose(cli, snapshot, plan);
        vec_each(const struct step, step, &plan->steps)
            if (!step_is_idle(step))
                log_once(arena, &log, step->name, report_step(arena, step));
        return true;
    }

    struct vec lines =
        report_refusals(arena, plan, advice_command(cli->machine, snapshot, &plan->refusals));

    bool allowed = !plan_misses_minimum(plan);

    vec_each(const char, line, &lines)
        log_once(arena, allowed ? &log : &(struct log){LOG_INFO, NULL}, line, line);
    return allowed;
}

/* LIBRARY_PATH is for the compiler alone, so a stub there is never loaded. */
static void make_driver_linkable(void *context)
{
    struct cli *cli = context;
    struct snapshot *snapshot = context_for_name(cli, "libcuda.so.1", NULL);
    struct vec dirs = text_split(cli->arena, getenv("LIBRARY_PATH"), ":");

    vec_extend(cli->arena, &dirs, &snapshot->dirs.system);
    vec_each(const char, dir, &dirs)
        if (fs_exists(cli->arena, path_join(cli->arena, *dir ? dir : ".", "libcuda.so")))
            return;

    const struct edge *request = plan_make(cli->machine, snapshot)->closure->edges.at[0];
    const char *library = request->to ? request->to->object->path : entry_driver_stub(cli);

    if (library)
        extend_variable(cli, "LIBRARY_PATH", cached_link(cli, "libcuda.so", library), false);
}

static bool has_min_version(const struct config *config)
{
    vec_each(const struct section, rule, &config->rules)
        if (rule->values[KEY_MIN_VERSION])
            return true;
    return false;
}

/* Returns false, after saying why, if the command must not start. */
static bool prepare(struct cli *cli, const struct object *executable)
{
    const char *shim = context_shim(cli), *preload = getenv("LD_PRELOAD");

    if (!shim) {
        output_error(cli,
                     "libcudashim.so is neither beside this command nor in its library directory");
        return false;
    }
    output_rule_errors(cli);
    /* Most commands link nothing, and must not fail for want of a place to write. */
    arena_run(cli->arena, make_driver_linkable, cli);
    if (executable && !supply(cli, executable))
        return false;
    if (has_min_version(machine_config(cli->machine)))
        extend_variable(cli, PLAN_ENFORCE_VARIABLE, "1", false);
    /* LD_PRELOAD is split at spaces and colons. */
    if (strpbrk(shim, " :$"))
        shim = path_join(cli->arena, cached_link(cli, "libcudashim.so", shim), "libcudashim.so");
    if (!preload || !strstr(preload, "libcudashim.so"))
        extend_variable(cli, "LD_PRELOAD", shim, false);
    return true;
}

static int run(struct cli *cli)
{
    const char *command = cli->arguments[0];

    if (!config_flag(&machine_config(cli->machine)->settings, KEY_DISABLE) &&
        !prepare(cli, executable_for(cli, context_which(cli, command))))
        return EXIT_BROKEN;
    execvp(command, cli->arguments);

    int error = errno;

    output_failure(cli, command, error);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

const struct command command_run = {
    .name = "run",
    .usage = "[--] CMD [ARGUMENT...]",
    .summary = "Run a command with the shim, its own missing libraries, and -lcuda linkable",
    .help = "The command replaces this process, so signals and the exit status are its own.\n\n"
            "Examples:\n"
            "  cudashim run -- python app.py\n"
            "  cudashim run -- ./llama-server -m model.gguf\n"
            "  cudashim run -- make\n",
    .fewest = 1,
    .most = -1,
    .passes_on = true,
    .run = run,
};
