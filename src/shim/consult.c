#include "shim/shim.h"

#include <dlfcn.h>

struct job {
    void (*work)(struct job *job);
    struct question *question;
    enum attempt attempt;
    struct log log; /* off until the settings are read */
    struct answer answer;
    bool worthwhile, from_bridge;
};

/* Returns whether the shim is enabled. */
static bool read_settings(struct job *job)
{
    struct machine *machine = job->question->machine;
    const struct config *config = machine_config(machine);
    bool disabled = config_flag(&config->settings, KEY_DISABLE);

    history_keep_rules(config);
    if (disabled && !config->settings.values[KEY_DISABLE]->mistaken)
        return false;
    job->log = config_log(config);
    vec_each(const char, error, &config->errors)
        log_once(machine->arena, &job->log, error, error);
    return !disabled;
}

/* The file under which the sonames that this caller was refused are remembered. */
static const char *caller_key(const struct question *question)
{
    return question->script.files.n ? question->script.files.at[0] : question->caller->l_name;
}

static void open_instead(struct job *job, const char *name)
{
    job->answer.ruling = RULING_OPEN;
    job->answer.name = name;
}

static void refuse(struct job *job, const struct plan *plan)
{
    struct question *question = job->question;
    struct vec lines = question->direct ? report_trouble(plan, true) : (struct vec){0};

    for (size_t i = 0; i < lines.n; i++)
        lines.at[i] = (void *)((const struct report_line *)lines.at[i])->text;
    job->answer.explanation = lines.n ? text_join(&question->arena, &lines, "\n") : NULL;
    vec_each(const struct load_error, error, &plan->errors) {
        const struct problem *problem = &error->problem;

        if (!problem->edge->from && error->install && *error->install->version && !problem->found &&
            !text_ends(question->file, ".so"))
            history_add_error(caller_key(question), question->file);
        /* glibc would load these, so it is given a name that explains why it must fail. */
        if (plan->would_load && problem->kind == PROBLEM_TOO_OLD)
            open_instead(job, "a library below min_version");
        else if (plan->would_load && problem->framework)
            open_instead(job, "a module that is not built for its host");
        else if (plan->would_load && problem->kind == PROBLEM_STRANGER)
            open_instead(job, "a part of another installation");
    }
}

static void report_error(struct job *job, const char *error)
{
    struct question *question = job->question;

    job->answer.explanation =
        apply_report_error(&question->arena, &job->log, question->file, error);
}

/*
 * An environment's copy of the shim stays as it is when the package `cudashim` is upgraded there.
 */
static void report_if_outdated(struct job *job)
{
    struct machine *machine = job->question->machine;
    const char *own = live_caller((void *)consult)->l_name;
    const char *end = strstr(own, "/" ENVIRONMENT_STORE "/");
    const char *site = end ? text_slice(machine->arena, own, (size_t)(end - own)) : NULL;

    if (!site || !machine_has(machine, path_join(machine->arena, site, "cudashim")) ||
        machine_has(machine,
                    path_join(machine->arena, site, "cudashim-" CUDASHIM_VERSION ".dist-info")))
        return;

    const struct package *package = packages_named(machine->packages, site, "cudashim");

    if (package && version_compare(package->version, CUDASHIM_VERSION) > 0)
        log_once(machine->arena, &job->log, own,
                 text_format(machine->arena,
                             "version %s is installed, but this environment still has the shim "
                             "of " CUDASHIM_VERSION "; try: cudashim enable",
                             package->version));
}

static void act(struct job *job, const struct plan *plan, const struct process *process,
                struct request *request)
{
    struct loads *loads = job->answer.loads = arena_new(&job->question->arena, struct loads);

    /* Where no alias can be made, another candidate may do without one. */
    if ((request->no_alias = apply_prepare(loads, plan, &job->log))) {
        plan = plan_make(job->question->machine, process, request);
        if (apply_prepare(loads, plan, &job->log)) {
            report_error(job, request->no_alias);
            return;
        }
    }
    report_if_outdated(job);
    report_log_trouble(plan, &job->log);
    if (plan->outcome == OUTCOME_BROKEN)
        refuse(job, plan);
    else if (plan->remaps.n)
        job->answer.ruling = RULING_LOAD;
}

static void plan_request(struct job *job)
{
    struct question *question = job->question;
    struct machine *machine = question->machine;
    struct process process;
    struct request request = {
        .name = question->file,
        .script = question->script.files.n ? &question->script : NULL,
        .lazy = (question->mode & RTLD_BINDING_MASK) == RTLD_LAZY,
        .attempt = job->attempt,
        .unfound = question->unfound,
        .refused = history_errors(&question->arena, caller_key(question)),
        .strictness = question->enforce ? FIX_WRONG_COPIES : FIX_FAILURES,
        .direct = question->direct,
    };

    live_describe(machine, question->caller, &process, &request);
    process.python_path = question->python_path;

    /* A remap holds for the process, except of a name whose meaning depends on who asks. */
    const char *earlier = job->attempt == ATTEMPT_FAILED && !text_ends(request.name, ".so")
                              ? history_remap(request.name)
                              : NULL;

    if (earlier) {
        if (!plan_is_probe(machine, &process, &request))
            open_instead(job, earlier);
        return;
    }

    const struct plan *plan = plan_make(machine, &process, &request);
    const struct object *file = plan->root->to ? plan->root->to->object : plan->root->unloadable;

    if (file && file->rescued && plan_is_probe(machine, &process, &request)) {
        open_instead(job, "a version that only an earlier rescue has loaded");
        return;
    }
    if (plan->outcome == OUTCOME_FINE && !plan->warnings.n)
        return;
    /* If the files leave glibc's choice open, do nothing: the load may work as it is. */
    if (job->attempt == ATTEMPT_PENDING && closure_is_unsure(plan->situation, plan->closure))
        return;
    if (job->attempt == ATTEMPT_PENDING && !plan->would_load) {
        job->answer.ruling = RULING_WILL_FAIL;
        job->answer.name = file && !file->loaded ? file->path : NULL;
    } else if (read_settings(job)) {
        act(job, plan, &process, &request);
    }
}

static void triage(struct job *job)
{
    struct question *question = job->question;
    const char *name = question->unfound, *caller = path_base(question->caller->l_name);
    bool ours = !name || question->direct || catalog_name(question->machine, name)->library ||
                (streq(name, question->file) && catalog_name(question->machine, caller)->library);

    /* Before the rules are read, any name may have one; so ask again afterwards. */
    job->worthwhile =
        ours || history_remap(question->file) ||
        (history_may_have_rule(name) && read_settings(job) && history_may_have_rule(name));
    job->from_bridge =
        job->worthwhile &&
        list_matches(places_bridge, *caller ? caller : live_program_name(&question->arena));
}

static void work_on_machine(void *context)
{
    /* A driver is not replaced by an older one under a running process. */
    static uint64_t runnable;
    struct job *job = context;
    struct question *question = job->question;

    if (!question->machine) {
        struct machine *machine = arena_new(&question->arena, struct machine);

        machine_init(machine, &question->arena, packages_new(&question->arena));
        machine->runnable = runnable;
        question->machine = machine;
    }
    job->work(job);
    runnable |= question->machine->runnable;
}

static void report_shortage(void *context)
{
    struct job *job = context;
    struct arena *arena = &job->question->arena;
    const char *error = strerror(arena->error);

    report_error(job, arena->subject ? text_format(arena, "%s: %s", arena->subject, error) : error);
}

static void work_in_arena(void *context)
{
    struct job *job = context;

    if (!arena_run(&job->question->arena, work_on_machine, job)) {
        job->answer.ruling = RULING_LEAVE;
        arena_run(&job->question->arena, report_shortage, job);
    }
}

static void work_with_stack(void *job)
{
    stack_run(work_in_arena, job);
}

bool consult_is_worthwhile(struct question *question)
{
    struct job job = {triage, question};
    /* For a path, the calling Python code matters only if there are rules. */
    bool wants_script = !strchr(question->file, '/') || history_may_have_rules();

    lock_run(work_with_stack, &job);
    return job.worthwhile &&
           (!job.from_bridge || frames_read(&question->arena, &question->python_path,
                                            wants_script ? &question->script : NULL));
}

struct answer consult(struct question *question, enum attempt attempt)
{
    struct job job = {plan_request, question, attempt};

    lock_run(work_with_stack, &job);
    if (job.answer.loads && job.answer.ruling != RULING_LOAD)
        apply_close(job.answer.loads);
    /* Unmap before glibc loads, which may need the address space and makes what was read stale. */
    arena_unmap(&question->arena);
    question->machine = NULL;
    return job.answer;
}
