#include "cmd/cmd.h"

#include <errno.h>
#include <stdlib.h>

#include "exec/exec.h"

/* The bare names under which a library is preloaded. */
#define PRELOAD_PREFIX "cudashim-"

static void set_variable(struct cli *cli, const char *name, const char *value)
{
    if ((value ? setenv(name, value, true) : unsetenv(name)) != 0)
        arena_fail(cli->arena, errno, name);
}

void supply_extend_variable(struct cli *cli, const char *name, const char *item, bool in_front)
{
    const char *old = getenv(name);
    struct vec items = text_split(cli->arena, old, ":");

    if (vec_has(&items, item))
        return;
    if (items.n)
        item = text_format(cli->arena, "%s:%s", in_front ? item : old, in_front ? old : item);
    set_variable(cli, name, item);
}

void supply_preload(struct cli *cli, const char *path)
{
    struct vec items = text_split(cli->arena, getenv("LD_PRELOAD"), ": "), kept = {0};

    /* Another file of that name is an older cudashim's, or is gone. */
    vec_each(const char, item, &items)
        if (*item)
            vec_add(cli->arena, &kept, streq(path_base(item), path_base(path)) ? path : item);
    vec_add(cli->arena, &kept, path);
    set_variable(cli, "LD_PRELOAD", text_join(cli->arena, &kept, ":"));
}

static void remove_items(struct cli *cli, const char *name, const char *prefix)
{
    struct vec items = text_split(cli->arena, getenv(name), ":"), kept = {0};

    vec_each(const char, item, &items)
        if (!text_after(item, prefix))
            vec_push(cli->arena, &kept, item);
    if (kept.n < items.n)
        set_variable(cli, name, kept.n ? text_join(cli->arena, &kept, ":") : NULL);
}

void supply_withdraw(struct cli *cli)
{
    const char *dir = getenv(EXEC_SUPPLIED_VARIABLE);

    if (!dir || *dir != '/')
        return;
    remove_items(cli, "LD_LIBRARY_PATH", dir);
    remove_items(cli, "LD_PRELOAD", PRELOAD_PREFIX);
    set_variable(cli, EXEC_SUPPLIED_VARIABLE, NULL);
}

/* Whether an RPATH, which beats LD_LIBRARY_PATH, leads to the copy that the remap replaces. */
static bool loses_to_rpath(struct cli *cli, const struct plan *plan, const struct remap *remap)
{
    const struct object *found = remap->problem.found;

    vec_each(const struct edge, edge, &plan->closure->edges)
        if (edge->remap == remap && found && edge->from && !edge->from->object->elf->runpath &&
            vec_has(&edge->from->inherited, path_dir(cli->arena, found->path)))
            return true;
    return false;
}

/*
 * A child whose exec is not seen inherits LD_LIBRARY_PATH, where it would outrank its own RUNPATH.
 * But glibc expands $ORIGIN in it to each executable's directory, so the entries are filed under
 * this one's.
 *
 * Only a preload beats an RPATH. It is given by a bare name, under which other executables find an
 * empty object.
 */
static void expose(struct cli *cli, const struct plan *plan)
{
    struct arena *arena = cli->arena;
    const char *own = text_format(arena, "for%s", path_dir(arena, plan->root->name));
    struct vec entries = {0}, preloads = {0};

    vec_each(const struct remap, remap, &plan->remaps) {
        struct entry *entry = entry_for_remap(cli, plan, remap);
        const char *name = remap->name;

        if (strchr(name, '/') || loses_to_rpath(cli, plan, remap)) {
            name = text_format(arena, PRELOAD_PREFIX "%016llx.so",
                               (unsigned long long)entry_hash(entry));

            struct entry *empty = entry_link(cli, path_join(arena, "others", name), NULL);

            empty->bytes = alias_write(arena, &(struct alias){.soname = name});
            vec_push(arena, &entries, empty);
            vec_push(arena, &preloads, name);
        }
        entry->name = path_join(arena, own, name);
        vec_push(arena, &entries, entry);
    }

    const char *dir = cache_dir(cli, &entries);

    set_variable(cli, EXEC_SUPPLIED_VARIABLE, dir);
    if (preloads.n)
        supply_extend_variable(cli, "LD_LIBRARY_PATH", path_join(arena, dir, "others"), false);
    supply_extend_variable(cli, "LD_LIBRARY_PATH", path_join(arena, dir, "for/${ORIGIN}"), true);
    vec_each(const char, name, &preloads)
        supply_extend_variable(cli, "LD_PRELOAD", name, false);
}

bool supply_for(struct cli *cli, const char *path)
{
    const char *started = script_executable(cli->arena, path, &(struct elf){0}, &(struct stat){0});
    const struct object *executable =
        started ? machine_valid_object(cli->machine, fs_absolute(cli->arena, started)) : NULL;

    if (!executable)
        return true;

    struct process process = context_process(cli, executable->path);
    struct request request = context_load(&process, executable);
    struct log log = config_log(machine_config(cli->machine));

    process.fully_known = true;
    request.lazy = !executable->elf->binds_now;
    request.strictness =
        keys_means_yes(getenv(REQUEST_ENFORCE_VARIABLE)) ? FIX_WRONG_COPIES : FIX_FAILURES;

    const struct plan *plan = plan_make(cli->machine, &process, &request);
    struct vec lines = report_remaps(plan);
    bool allowed = true;

    if ((plan->outcome == OUTCOME_FINE && !plan->warnings.n) ||
        closure_is_unsure(plan->situation, plan->closure))
        return true;
    vec_each(const struct load_error, error, &plan->errors)
        allowed &= error->problem.kind != PROBLEM_TOO_OLD;
    report_log_trouble(plan, allowed ? &log : &(struct log){LOG_LEVEL_INFO, NULL});
    if (plan->outcome != OUTCOME_RESCUED)
        return allowed;
    expose(cli, plan);
    vec_each(const struct report_line, line, &lines)
        log_once(cli->arena, &log, line->key, line->text);
    return true;
}
