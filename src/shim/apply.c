#include "shim/shim.h"

#include <dlfcn.h>
#include <pthread.h>

struct action {
    const char *path;
    struct memfile generated;
    bool pinned, is_answer;
    const char *stands_for; /* the name that was requested, if that is remapped to `path` */
    struct vec lines;       /* struct report_line, for the remaps that it completes */
};

static const char *generate(struct arena *arena, struct action *action, const struct alias *alias)
{
    const char *error =
        memfile_create(arena, &action->generated, alias->soname, alias_write(arena, alias));

    action->path = action->generated.path;
    return error;
}

static bool completes(const struct load *load, const struct remap *remap)
{
    return load->object->elf == remap->target->elf &&
           (!remap_needs_alias(remap) || load->alias == remap);
}

/* The sonames of the CUDA libraries that the process will have only through this plan. */
static struct vec rescued_sonames(const struct plan *plan)
{
    const struct situation *s = plan->situation;
    struct vec sonames = {0};

    vec_each(const struct edge, edge, &plan->closure->edges) {
        if (!edge->to || plan->programs_own)
            continue;

        const struct libname *name = object_name(s->machine, edge->to->object);

        if (name->library && !edge->to->object->loaded)
            vec_push(s->arena, &sonames, name->full);
        if (edge->remap && remap_needs_alias(edge->remap))
            vec_push(s->arena, &sonames,
                     text_copy(s->arena, remap_alias(s->arena, edge->remap).soname));
    }
    return sonames;
}

const char *apply_prepare(struct loads *loads, const struct plan *plan, const struct log *log)
{
    struct arena *arena = plan->situation->arena;

    apply_close(loads);
    if (plan->outcome != OUTCOME_RESCUED)
        return NULL;
    *loads = (struct loads){.arena = arena,
                            .log = *log,
                            .name = plan->situation->request->name,
                            .sonames = rescued_sonames(plan)};

    struct vec lines = log->level ? report_remaps(plan) : (struct vec){0};

    vec_each(const struct load, load, &plan->loads) {
        struct action *action = arena_make(
            arena, struct action, .path = load->object->path, .pinned = load->pinned,
            .is_answer = load == plan->answer,
            .stands_for = load == plan->answer && plan->root->remap ? loads->name : NULL);

        vec_push(arena, &loads->actions, action);
        for (size_t i = 0; i < lines.n; i++)
            if (completes(load, plan->remaps.at[i]))
                vec_push(arena, &action->lines, lines.at[i]);
        if (!load->alias)
            continue;

        struct alias alias = remap_alias(arena, load->alias);
        const char *error = generate(arena, action, &alias);

        if (error)
            return error;
    }
    if (!plan->together.n)
        return NULL;

    struct action *last = arena_make(arena, struct action, .pinned = true, .lines = lines);

    vec_push(arena, &loads->actions, last);
    return generate(arena, last,
                    &(struct alias){path_base(loads->name), .anonymous = true, plan->together});
}

const char *apply_report_error(struct arena *arena, const struct log *log, const char *name,
                               const char *error)
{
    const char *line = text_format(arena, "%s not rescued: %s", name, error);

    log_once(arena, log, line, line);
    return line;
}

static void remember_sonames(void *context)
{
    const struct loads *loads = context;

    vec_each(const char, soname, &loads->sonames)
        history_add_rescued(soname);
}

static void remember_remap(void *context)
{
    const struct action *action = context;

    history_add_remap(action->stands_for, action->path);
}

static void run_actions(void *context)
{
    struct loads *loads = context;

    /* First, as another thread may ask for one as soon as it is loaded. */
    lock_run(remember_sonames, loads);
    vec_each(struct action, action, &loads->actions) {
        int mode =
            action->is_answer ? loads->mode : loads->mode & (RTLD_BINDING_MASK | RTLD_DEEPBIND);
        void *handle = next_open(action->path, mode | (action->pinned ? RTLD_NODELETE : 0));

        if (!handle) {
            const char *error = text_copy(loads->arena, dlerror());

            loads->explanation = apply_report_error(loads->arena, &loads->log, loads->name, error);
            return;
        }
        history_count_load();
        if (action->is_answer)
            loads->handle = handle;
        if (action->stands_for)
            lock_run(remember_remap, action);
        vec_each(const struct report_line, line, &action->lines)
            log_once(loads->arena, &loads->log, line->key, line->text);
    }
}

void apply_run(struct loads *loads, int mode)
{
    int cancel_state;

    /* dlopen is no cancellation point, but write and close are. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    loads->mode = mode;
    arena_run(loads->arena, run_actions, loads);
    apply_close(loads);
    pthread_setcancelstate(cancel_state, NULL);
}

void apply_close(struct loads *loads)
{
    vec_each(struct action, action, &loads->actions)
        memfile_close(&action->generated);
    loads->actions.n = 0;
}
