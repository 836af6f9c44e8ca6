#include "preload/rescue.h"

#include <dlfcn.h>
#include <errno.h>

#include "base/text.h"
#include "plan/advice.h"
#include "plan/closure.h"
#include "plan/report.h"
#include "preload/memfile.h"
#include "preload/memory.h"
#include "preload/next.h"

struct job {
    struct rescue *rescue;
    struct machine machine;
    struct snapshot snapshot;
    struct log log;          /* off until the settings are read */
    struct memfile *aliases; /* one for each load */
    size_t alias_count;
};

static void say(struct job *job, const char *message)
{
    log_once(job->machine.arena, &job->log, message, message);
}

/* Returns whether the shim is enabled. */
static bool read_settings(struct job *job)
{
    const struct config *config = machine_config(&job->machine);

    memory_keep_rules(job->machine.arena, config);
    if (config_flag(&config->settings, KEY_DISABLE))
        return false;
    job->log = config_log(config);
    vec_each(const char, error, &config->errors)
        say(job, error);
    return true;
}

static void close_aliases(struct job *job)
{
    for (size_t i = 0; i < job->alias_count; i++)
        memfile_close(&job->aliases[i]);
    job->alias_count = 0;
}

/* Makes every alias before anything is loaded. Returns why one cannot be made, or NULL. */
static const char *make_aliases(struct job *job, const struct plan *plan)
{
    struct arena *arena = job->machine.arena;

    job->aliases = arena_alloc(arena, plan->loads.n * sizeof(*job->aliases));
    job->alias_count = plan->loads.n;
    for (size_t i = 0; i < plan->loads.n; i++) {
        const struct load *load = plan->loads.at[i];

        if (!load->alias)
            continue;

        struct alias alias = step_alias(load->alias);
        const char *error =
            memfile_create(arena, &job->aliases[i], alias.soname, alias_write(arena, &alias));

        if (error) {
            close_aliases(job);
            return error;
        }
    }
    return NULL;
}

static void refuse(struct job *job, const struct plan *plan)
{
    struct arena *arena = job->machine.arena;
    struct rescue *rescue = job->rescue;
    /* Once anything had a candidate, each obstacle is worth knowing. */
    bool loud = plan->steps.n || plan_misses_minimum(plan);

    vec_each(const struct refusal, refusal, &plan->refusals)
        loud |= !refusal->quiet;
    /* glibc would load the old copy, so it is given a name that explains why it must fail. */
    if (plan_misses_minimum(plan) && !rescue->failed)
        rescue->name = "a library below min_version";
    if (!loud && !rescue->by_hand && job->log.level < LOG_DEBUG)
        return;

    struct vec lines = report_refusals(
        arena, plan, advice_command(&job->machine, &job->snapshot, &plan->refusals));

    /* The advice may change as the program loads more, and the refusal is the same. */
    for (size_t i = 0; i < lines.n; i++) {
        if (loud)
            log_once(arena, &job->log, report_refusal(arena, plan->refusals.at[i]), lines.at[i]);
        else
            log_debug(arena, &job->log, lines.at[i]);
    }
    rescue->refusal = text_join(arena, &lines, "\n");
}

/* Logs the steps that loading `load` completes. */
static void log_steps(struct job *job, const struct plan *plan, const struct load *load)
{
    struct arena *arena = job->machine.arena;

    vec_each(const struct step, step, &plan->steps) {
        bool completed = step_needs_alias(step) ? load && load->alias == step
                         : load ? !load->alias && load->object->elf == step->target->elf
                                : step->target->loaded;

        if (completed && !step_is_idle(step))
            log_once(arena, &job->log, path_join(arena, step->name, object_real_path(step->target)),
                     report_step(arena, step));
    }
}

static void carry_out(struct job *job, const struct plan *plan)
{
    struct arena *arena = job->machine.arena;
    struct rescue *rescue = job->rescue;
    const struct step *direct = ((const struct edge *)plan->closure->edges.at[0])->step;
    const char *result = direct ? direct->target->path : NULL;

    for (size_t i = 0; i < plan->loads.n; i++) {
        const struct load *load = plan->loads.at[i];
        const char *path = load->alias ? job->aliases[i].path : load->object->path;
        bool requested =
            direct && (load->alias == direct || load->object->elf == direct->target->elf);
        /* Pinned, as the name must go on meaning this object. The repeated call makes it global. */
        int mode = RTLD_NODELETE | (rescue->mode & RTLD_DEEPBIND) |
                   (requested ? rescue->mode & RTLD_BINDING_MASK : RTLD_LAZY);

        if (!next_open(path, mode)) {
            rescue->refusal = text_format(arena, "%s not rescued: %s", rescue->file, dlerror());
            say(job, rescue->refusal);
            return;
        }
        memory_count_load();
        log_steps(job, plan, load);
        if (direct && load->alias == direct)
            result = path;
    }
    log_steps(job, plan, NULL);
    if (result && (result = memory_add_remap(rescue->file, result)))
        rescue->name = result;
}

/* Whether the failure is of a name that neither a rule nor the catalog knows. */
static bool is_foreign(struct job *job)
{
    const struct rescue *rescue = job->rescue;
    const char *name = rescue->unfound;

    if (!name || catalog_name(&job->machine.catalog, name)->library || rescue->by_hand)
        return false;
    if (memory_may_have_rule(name) && !read_settings(job))
        return true;
    return !memory_may_have_rule(name);
}

static bool is_enforced(const struct plan *plan)
{
    vec_each(const struct step, step, &plan->steps)
        if (step->enforced)
            return true;
    return plan_misses_minimum(plan);
}

static void run(void *context)
{
    struct job *job = context;
    struct rescue *rescue = job->rescue;
    struct snapshot *snapshot = &job->snapshot;

    if (is_foreign(job))
        return;
    *snapshot = (struct snapshot){
        .request = rescue->file,
        .failed = rescue->failed,
        .unfound = rescue->unfound,
        .lazy = (rescue->mode & RTLD_BINDING_MASK) == RTLD_LAZY,
        .enforce = rescue->enforce,
        .unwatched = rescue->by_hand,
    };
    live_snapshot(&job->machine, rescue->caller, snapshot);

    const struct plan *plan = plan_make(&job->machine, snapshot);
    const struct edge *request = plan->closure->edges.at[0];

    if ((!plan->steps.n && !plan->refusals.n) || !read_settings(job) ||
        plan_rests_on_guess(job->machine.arena, snapshot, plan))
        return;
    if (request->to && !request->step && !rescue->failed && !is_enforced(plan)) {
        rescue->confirm = request->to->object->path;
        return;
    }
    if ((snapshot->no_alias = make_aliases(job, plan)))
        plan = plan_make(&job->machine, snapshot);
    if (job->log.level >= LOG_DEBUG)
        vec_each(const struct verdict, verdict, &plan->verdicts)
            log_debug(job->machine.arena, &job->log, report_verdict(job->machine.arena, verdict));
    if (plan->refusals.n)
        refuse(job, plan);
    else
        carry_out(job, plan);
}

static void report_failure(void *context)
{
    struct job *job = context;
    struct arena *arena = job->machine.arena;

    job->rescue->refusal = text_format(arena, "%s not rescued: %s%s%s", job->rescue->file,
                                       arena->subject ? arena->subject : "",
                                       arena->subject ? ": " : "", strerror(arena->error));
    say(job, job->rescue->refusal);
}

void rescue_run(struct arena *arena, struct rescue *rescue)
{
    /* A driver is not replaced by an older one under a running process. */
    static uint64_t runnable;
    struct job job = {.rescue = rescue};

    rescue->name = rescue->file;
    machine_init(&job.machine, arena);
    job.machine.runnable = runnable;

    bool finished = arena_run(arena, run, &job);

    runnable |= job.machine.runnable;
    close_aliases(&job);
    if (!finished)
        arena_run(arena, report_failure, &job);
}
