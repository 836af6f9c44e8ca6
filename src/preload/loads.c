#include "preload/loads.h"

#include <dlfcn.h>

#include "base/text.h"
#include "plan/report.h"
#include "preload/chain.h"
#include "preload/history.h"
#include "preload/live.h"
#include "preload/memfile.h"
#include "preload/next.h"

struct action {
    const char *path;
    const char *first_as; /* see struct load */
    struct memfile alias, scope;
    bool pinned, is_answer;
    bool may_be_lazy;
    struct vec lines; /* struct report_line, for the steps that it completes */
    void *handle;     /* while it is the shim's to close */
};

static const char *make_alias(struct arena *arena, struct action *action, const struct step *step)
{
    struct alias alias = step_alias(arena, step);
    const char *error =
        memfile_create(arena, &action->alias, alias.soname, alias_write(arena, &alias));
    struct elf elf = {.soname = alias.anonymous ? NULL : alias.soname};

    action->path = action->alias.path;
    if (!error)
        history_set_holder(arena, &(struct object){.path = action->path, .elf = &elf},
                           HOLDER_RESCUE);
    return error;
}

static const char *make_scope(struct arena *arena, struct action *action, const struct vec *globals)
{
    struct alias scope = {.soname = "scope", .anonymous = true};

    /* glibc knows the executable by the empty name. */
    vec_each(const struct object, object, globals)
        vec_push(arena, &scope.needed, object->elf->executable ? "" : object->path);
    vec_push(arena, &scope.needed, action->path);
    return memfile_create(arena, &action->scope, scope.soname, alias_write(arena, &scope));
}

static bool completes(const struct load *load, const struct step *step)
{
    return load->object->elf == step->target->elf &&
           (!step_needs_alias(step) || load->alias == step);
}

const char *loads_prepare(struct loads *loads, const struct plan *plan, const struct log *log)
{
    struct arena *arena = loads->arena = plan->situation->arena;
    struct vec lines = plan->loads.n && log->level ? report_steps(plan) : (struct vec){0};

    loads_close(loads);
    loads->stay_first = plan->programs_own;
    vec_each(const struct load, load, &plan->loads) {
        bool requested = plan->root->to && load->object->elf == plan->root->to->object->elf;
        struct action *action =
            arena_make(arena, struct action, .path = load->object->path,
                       .first_as = load->first_as ? text_copy(arena, load->first_as) : NULL,
                       .pinned = load->pinned, .is_answer = load == plan->answer,
                       .may_be_lazy = !requested || plan->situation->request->lazy);

        vec_push(arena, &loads->actions, action);

        const char *error = load->alias ? make_alias(arena, action, load->alias) : NULL;

        if (error || (plan->globals.n && (error = make_scope(arena, action, &plan->globals))))
            return error;
        for (size_t i = 0; i < lines.n; i++) {
            if (completes(load, plan->steps.at[i]))
                vec_push(arena, &action->lines, lines.at[i]);
        }
        if (action->is_answer)
            loads->answer = action->path;
    }
    return NULL;
}

/*
 * Binds at once if that can be done. Otherwise a copy that became global later would get the rest
 * of the calls, with the first copy's handles. `if_lazy` are more flags for the second attempt.
 */
static void *open_bound(dlopen_function *open, const char *path, int flags, bool may_be_lazy,
                        int if_lazy)
{
    void *handle = open(path, flags | RTLD_NOW);

    /* During a dlclose, what has failed stays half loaded, and glibc would abort on meeting it. */
    if (handle || !may_be_lazy || live_has_file(path))
        return handle;
    return open(path, flags | if_lazy | RTLD_LAZY);
}

/* Returns glibc's error, or NULL. */
static const char *run_action(struct arena *arena, struct action *action, int mode)
{
    int flags = (mode & (action->is_answer ? ~RTLD_BINDING_MASK : RTLD_DEEPBIND)) |
                (action->pinned ? RTLD_NODELETE : 0);
    void *scope = NULL;

    /* A scope must last for as long as something is left to bind. */
    if (action->scope.open)
        scope = open_bound(next_open_unwrapped, action->scope.path, RTLD_DEEPBIND,
                           action->may_be_lazy, RTLD_NODELETE);
    if (scope || !action->scope.open)
        action->handle = open_bound(next_open, action->path, flags, action->may_be_lazy, 0);

    const char *error = action->handle ? NULL : text_copy(arena, dlerror());

    if (scope)
        dlclose(scope);
    if (action->handle && action->first_as)
        chain_put_first(action->handle, action->first_as);
    return error;
}

const char *loads_run(struct loads *loads, int mode, const struct log *log)
{
    arena_unmap(loads->arena);
    vec_each(struct action, action, &loads->actions) {
        const char *error = run_action(loads->arena, action, mode);

        if (error) {
            loads->answer_failed = action->is_answer;
            return error;
        }
        history_count_load();
        vec_each(const struct report_line, line, &action->lines)
            log_once(loads->arena, log, line->key, line->text);
    }
    vec_each(const struct action, action, &loads->actions)
        if (action->is_answer)
            loads->handle = action->handle;
    return NULL;
}

void loads_close(struct loads *loads)
{
    /* The last first, so that a private copy goes when its module does. */
    while (loads->actions.n) {
        struct action *action = loads->actions.at[--loads->actions.n];

        if (action->handle && action->first_as && !loads->stay_first)
            chain_put_last(action->handle);
        if (action->handle && !action->pinned && !(action->is_answer && loads->handle))
            dlclose(action->handle);
        memfile_close(&action->alias);
        memfile_close(&action->scope);
    }
    loads->answer = NULL;
}
