#include "preload/loads.h"

#include <dlfcn.h>

#include "base/text.h"
#include "plan/report.h"
#include "preload/history.h"
#include "preload/memfile.h"
#include "preload/next.h"

struct action {
    const struct load *load;
    const char *path;
    struct memfile memfile;
    int inherited;    /* the flags of the request's that it takes */
    struct vec lines; /* struct report_line, for the steps that it completes */
};

static const char *path_of(const struct loads *loads, const struct load *load)
{
    vec_each(const struct action, action, &loads->actions)
        if (action->load == load)
            return action->path;
    return load->object->path;
}

static struct alias scope_for(const struct loads *loads, const struct load *load)
{
    struct alias scope = {.soname = "scope", .anonymous = true, .rpath = load->rpath};

    vec_each(const struct load, member, &load->members)
        vec_push(loads->arena, &scope.needed, path_of(loads, member));
    return scope;
}

static const char *generate(struct loads *loads, struct action *action)
{
    struct arena *arena = loads->arena;
    const struct load *load = action->load;
    struct alias alias = load->alias ? step_alias(arena, load->alias) : scope_for(loads, load);
    const char *error =
        memfile_create(arena, &action->memfile, alias.soname, alias_write(arena, &alias));
    struct elf elf = {.soname = alias.anonymous ? NULL : alias.soname};

    action->path = action->memfile.path;
    if (!error && load->alias)
        history_set_rescued(arena, &(struct object){.path = action->path, .elf = &elf}, true);
    return error;
}

/* What brings in the request itself is bound as that asks; a scope also decides what is global. */
static int inherited_flags(const struct plan *plan, const struct load *load)
{
    const struct load *first = load->members.n ? load->members.at[0] : load;
    bool requested = plan->root->to && first->object->elf == plan->root->to->object->elf;

    return RTLD_DEEPBIND | (requested ? RTLD_BINDING_MASK : 0) |
           (requested && load->members.n ? RTLD_GLOBAL : 0);
}

static bool completes(const struct load *load, const struct step *step)
{
    if (load->object && load->object->elf != step->target->elf)
        return false;
    return step_needs_alias(step) ? load->alias == step : load->object != NULL;
}

const char *loads_prepare(struct loads *loads, const struct plan *plan, const struct log *log)
{
    struct arena *arena = loads->arena = plan->situation->arena;
    struct vec lines = plan->loads.n && log->level ? report_steps(plan) : (struct vec){0};

    loads_close(loads);
    vec_each(const struct load, load, &plan->loads) {
        struct action *action = arena_make(arena, struct action, .load = load,
                                           .inherited = inherited_flags(plan, load));
        const char *error = NULL;

        vec_push(arena, &loads->actions, action);
        if (load->object && !load->alias)
            action->path = load->object->path;
        else if ((error = generate(loads, action)))
            return error;
        for (size_t i = 0; i < lines.n; i++) {
            if (completes(load, plan->steps.at[i]))
                vec_push(arena, &action->lines, lines.at[i]);
        }
    }
    loads->answer = plan->answer ? path_of(loads, plan->answer) : NULL;
    return NULL;
}

const char *loads_run(struct loads *loads, int mode, const struct log *log)
{
    arena_unmap(loads->arena);
    vec_each(const struct action, action, &loads->actions) {
        /* Pinned, as the name must go on meaning this object. The repeated call makes it global. */
        int flags = RTLD_NODELETE | (mode & action->inherited);

        if (!next_open(action->path, flags & RTLD_BINDING_MASK ? flags : flags | RTLD_LAZY))
            return text_copy(loads->arena, dlerror());
        history_count_load();
        vec_each(const struct report_line, line, &action->lines)
            log_once(loads->arena, log, line->key, line->text);
    }
    return NULL;
}

void loads_close(struct loads *loads)
{
    vec_each(struct action, action, &loads->actions)
        memfile_close(&action->memfile);
    loads->actions.n = 0;
}
