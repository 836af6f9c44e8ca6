#include "preload/holders.h"

#include <gnu/lib-names.h>

#include "base/text.h"
#include "preload/history.h"
#include "search/loader.h"

/* Whether it is loaded only for the sake of another of the program's own, as far as that shows. */
static bool is_dependency(const struct process *process, const struct object *object)
{
    if (history_may_have_requested(object->path) ||
        history_may_have_requested(object_soname(object)))
        return false;
    /* A preload precedes the C library, and stays whatever is closed. */
    for (size_t i = 0; i < process->loaded.n && !object_has_soname(process->loaded.at[i], LIBC_SO);
         i++)
        if (process->loaded.at[i] == object)
            return false;
    vec_each(const struct object, other, &process->loaded)
        vec_each(const char, name, &other->elf->needed)
            if (!other->rescued && loader_answers_to(object, name, true))
                return true;
    return false;
}

static void note_rescue(const struct plan *plan)
{
    const struct situation *s = plan->situation;
    struct vec objects = closure_scope(s, plan->closure);

    vec_each(const struct object, object, &objects) {
        if (!object->loaded)
            history_set_holder(s->arena, object, HOLDER_RESCUE);
        else if (history_holder(s->arena, object) == HOLDER_UNKNOWN)
            history_set_holder(s->arena, object,
                               is_dependency(s->process, object) ? HOLDER_RESCUE : HOLDER_PROGRAM);
    }
}

/* A record outlives its object, so those of files that are loaded anew are brought up to date. */
static void note_own_load(const struct plan *plan)
{
    struct arena *arena = plan->situation->arena;

    vec_each(const struct node, node, &plan->closure->nodes) {
        const struct object *object = node->object;
        bool requested = node == plan->root->to;

        if ((requested || !object->loaded) && history_holder(arena, object) != HOLDER_UNKNOWN)
            history_set_holder(arena, object, requested ? HOLDER_PROGRAM : HOLDER_RESCUE);
    }
}

void holders_note(const struct plan *plan)
{
    if (!plan->programs_own)
        note_rescue(plan);
    else if (history_has_rescues())
        note_own_load(plan);
}

void holders_judge(struct arena *arena, struct process *process)
{
    struct vec own = {0};
    struct map undecided = {0}; /* the names of the others */

    if (!history_has_rescues())
        return;
    vec_each(struct object, object, &process->loaded) {
        /* A program that was started through the loader goes by the loader's path. */
        object->rescued =
            !object->elf->executable && history_holder(arena, object) == HOLDER_RESCUE;
        if (object->rescued) {
            *map_slot(arena, &undecided, object_soname(object)) = object;
            *map_slot(arena, &undecided, path_base(object->path)) = object;
        } else {
            vec_push(arena, &own, object);
        }
    }
    vec_each(const struct object, object, &own) {
        vec_each(const char, name, &object->elf->needed) {
            if (!map_get(&undecided, name) && !strchr(name, '/'))
                continue;
            *map_slot(arena, &undecided, name) = NULL;

            struct object *needed = loader_loaded(process, name, true);

            if (needed && needed->rescued) {
                needed->rescued = false;
                vec_push(arena, &own, needed);
            }
        }
    }
}
