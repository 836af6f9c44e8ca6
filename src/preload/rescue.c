#include "preload/rescue.h"

#include <dlfcn.h>

#include "base/text.h"
#include "plan/extension.h"
#include "plan/report.h"
#include "preload/history.h"
#include "preload/holders.h"
#include "preload/loads.h"
#include "preload/stack.h"

/* One of the four stages, for one request. */
struct job {
    struct rescue *rescue;
    void (*stage)(struct job *job);
    struct machine *machine;
    struct process process;
    struct request request;
    struct log log; /* off until the settings are read */
    struct loads loads;
};

/* Returns whether the shim is enabled. */
static bool read_settings(struct job *job)
{
    const struct config *config = machine_config(job->machine);

    history_keep_rules(config);
    if (config_flag(&config->settings, KEY_DISABLE))
        return false;
    job->log = config_log(config);
    vec_each(const char, error, &config->errors)
        log_once(job->machine->arena, &job->log, error, error);
    return true;
}

/* Whose refusals count as the caller's own. */
static const char *asker_key(const struct rescue *rescue)
{
    return rescue->script.files.n ? rescue->script.files.at[0] : rescue->caller->l_name;
}

static void describe(struct job *job, enum attempt attempt)
{
    struct rescue *rescue = job->rescue;

    job->request = (struct request){
        .name = rescue->file,
        .script = rescue->script.files.n ? &rescue->script : NULL,
        .lazy = (rescue->mode & RTLD_BINDING_MASK) == RTLD_LAZY,
        .deep = rescue->mode & RTLD_DEEPBIND,
        .attempt = attempt,
        .unfound = rescue->unfound,
        .refused = history_refusals(&rescue->arena, asker_key(rescue)),
        .strictness = rescue->enforce ? MEND_WRONG_COPIES : MEND_FAILURES,
        .direct = rescue->direct,
    };
    live_describe(job->machine, rescue->caller, &job->process, &job->request);
    job->process.python_path = rescue->python_path;
}

/* glibc would load it, so it is given a name that explains why it must fail. */
static void forbid(struct rescue *rescue, const char *name)
{
    rescue->ruling = RULING_OPEN;
    rescue->name = name;
}

static void refuse(struct job *job, const struct plan *plan)
{
    struct rescue *rescue = job->rescue;
    struct vec lines = rescue->direct ? report_trouble(plan, true) : (struct vec){0};

    for (size_t i = 0; i < lines.n; i++)
        lines.at[i] = (void *)((const struct report_line *)lines.at[i])->text;
    rescue->explanation = lines.n ? text_join(&rescue->arena, &lines, "\n") : NULL;
    vec_each(const struct refusal, refusal, &plan->refusals) {
        const struct problem *problem = &refusal->problem;

        if (!problem->edge->from && refusal->install && *refusal->install->version &&
            !refusal->problem.found && !text_ends(rescue->file, ".so"))
            history_add_refusal(asker_key(rescue), rescue->file);
        if (plan->would_load && problem->kind == PROBLEM_TOO_OLD)
            forbid(rescue, "a library below min_version");
        else if (plan->would_load && problem->host)
            forbid(rescue, "a module that is not built for its host");
    }
}

static void report_error(struct job *job, bool supplies, const char *error)
{
    struct rescue *rescue = job->rescue;

    rescue->explanation =
        text_format(&rescue->arena, "%s %s: %s", rescue->file,
                    supplies ? "not rescued" : "cannot be given its own libraries", error);
    log_once(&rescue->arena, &job->log, rescue->explanation, rescue->explanation);
}

/* Nothing may be read from the plan afterwards. */
static void carry_out(struct job *job, const struct plan *plan)
{
    struct rescue *rescue = job->rescue;
    bool remaps = plan->root->step, supplies = plan->steps.n;

    holders_note(plan);

    const char *error = loads_run(&job->loads, rescue->mode, &job->log);

    if (error && (supplies || !job->loads.answer_failed))
        report_error(job, supplies, error);
    if (!job->loads.handle)
        return;
    rescue->ruling = RULING_DONE;
    rescue->handle = job->loads.handle;
    if (remaps)
        history_add_remap(rescue->file, job->loads.answer);
}

static void act(struct job *job, const struct plan *plan)
{
    if ((job->request.no_alias = loads_prepare(&job->loads, plan, &job->log))) {
        bool supplies = plan->steps.n;

        if (supplies)
            plan = plan_make(job->machine, &job->process, &job->request);
        if (!supplies || loads_prepare(&job->loads, plan, &job->log)) {
            report_error(job, supplies, job->request.no_alias);
            return;
        }
    }
    report_log_trouble(plan, &job->log);
    if (plan->outcome == OUTCOME_BROKEN)
        refuse(job, plan);
    else
        carry_out(job, plan);
}

static bool has_news(const struct plan *plan)
{
    return plan->outcome != OUTCOME_FINE || plan->cautions.n || plan->loads.n;
}

static void look_ahead(struct job *job)
{
    struct rescue *rescue = job->rescue;

    describe(job, ATTEMPT_PENDING);

    const struct plan *plan = plan_make(job->machine, &job->process, &job->request);
    const struct object *file = plan->root->to ? plan->root->to->object : NULL;

    if (rescue->mode & RTLD_NOLOAD) {
        if (plan->answer && file && file->loaded && (rescue->name = history_string(file->path)))
            rescue->ruling = RULING_OPEN;
        return;
    }
    if (file && file->rescued && !strchr(rescue->file, '/')) {
        rescue->ruling = RULING_RESCUED_BEFORE;
        return;
    }
    if (!has_news(plan)) {
        holders_note(plan);
    } else if (closure_is_unsure(plan->situation, plan->closure)) {
        return; /* Acting on a guess could change a load that works. */
    } else if (!plan->would_load) {
        file = file ? file : plan->root->unloadable;
        rescue->path = file && !file->loaded ? file->path : NULL;
        rescue->ruling = RULING_WILL_FAIL;
    } else if (read_settings(job)) {
        act(job, plan);
    }
}

static void triage(struct job *job)
{
    struct rescue *rescue = job->rescue;
    struct catalog *catalog = &job->machine->catalog;
    const char *name = rescue->unfound, *caller = path_base(rescue->caller->l_name);
    bool ours = !name || rescue->direct || catalog_name(catalog, name)->library ||
                (streq(name, rescue->file) && catalog_name(catalog, caller)->library);

    /* Asked again after the rules are read, as until then any name may have one. */
    if (!ours && !history_remap(rescue->file) &&
        !(history_may_have_rule(name) && read_settings(job) && history_may_have_rule(name)))
        return;
    rescue->ruling = RULING_PLAN;
    rescue->from_bridge = text_matches_any(machine_places(job->machine, "bridge"),
                                           *caller ? caller : live_program_name(&rescue->arena));
}

/*
 * A name that has been rescued holds for the process, like any soname. One without a version is
 * planned anew, as its meaning depends on who asks.
 */
static void after_failure(struct job *job)
{
    struct rescue *rescue = job->rescue;
    const char *earlier = history_remap(rescue->file);
    bool loads_nothing = rescue->mode & RTLD_NOLOAD;

    if (!loads_nothing)
        describe(job, ATTEMPT_FAILED);
    if (earlier && (loads_nothing || !text_ends(rescue->file, ".so"))) {
        if (loads_nothing || !plan_is_probe(job->machine, &job->process, &job->request)) {
            rescue->ruling = RULING_OPEN;
            rescue->name = earlier;
        }
    } else if (!loads_nothing) {
        const struct plan *plan = plan_make(job->machine, &job->process, &job->request);

        if (has_news(plan) && read_settings(job))
            act(job, plan);
    }
}

static void reconsider(struct job *job)
{
    describe(job, ATTEMPT_PENDING);
    if (plan_is_probe(job->machine, &job->process, &job->request)) {
        forbid(job->rescue, "a version that only an earlier rescue has loaded");
    } else if (job->request.caller && extension_of(job->machine, job->request.caller)) {
        const struct plan *plan = plan_make(job->machine, &job->process, &job->request);

        if (has_news(plan) && read_settings(job))
            act(job, plan);
    }
}

static void run_stage(void *context)
{
    /* A driver is not replaced by an older one under a running process. */
    static uint64_t runnable;
    struct job *job = context;
    struct rescue *rescue = job->rescue;

    if (!rescue->machine) {
        struct machine *machine = arena_new(&rescue->arena, struct machine);

        machine_init(machine, &rescue->arena);
        machine->runnable = runnable;
        rescue->machine = machine;
    }
    job->machine = rescue->machine;
    job->stage(job);
    runnable |= job->machine->runnable;
}

static void report_failure(void *context)
{
    struct job *job = context;
    struct arena *arena = &job->rescue->arena;

    report_error(job, true,
                 text_format(arena, "%s%s%s", arena->subject ? arena->subject : "",
                             arena->subject ? ": " : "", strerror(arena->error)));
}

static void run_job(void *context)
{
    struct job *job = context;
    struct arena *arena = &job->rescue->arena;
    bool finished = arena_run(arena, run_stage, job);

    loads_close(&job->loads);
    if (!finished) {
        job->rescue->ruling = RULING_LEAVE;
        arena_run(arena, report_failure, job);
    }
}

/* Apart from `run`, so that the job is on the stack that has room for it. */
struct task {
    struct rescue *rescue;
    void (*stage)(struct job *job);
};

static void run_task(void *context)
{
    const struct task *task = context;

    run_job(&(struct job){.rescue = task->rescue, .stage = task->stage});
}

static void run(struct rescue *rescue, void (*stage)(struct job *job))
{
    rescue->ruling = RULING_LEAVE;
    stack_run(run_task, &(struct task){rescue, stage});
}

void rescue_look_ahead(void *rescue)
{
    struct rescue *r = rescue;

    run(r, look_ahead);
    /* glibc is to have all the address space, and may change what the files mean. */
    arena_unmap(&r->arena);
    r->machine = NULL;
}

void rescue_triage(void *rescue)
{
    run(rescue, triage);
}

void rescue_after_failure(void *rescue)
{
    run(rescue, after_failure);
}

void rescue_reconsider(void *rescue)
{
    run(rescue, reconsider);
}
