#include "plan/view.h"

#include "plan/closure.h"
#include "search/provenance.h"

struct process view_without_rescues(struct arena *arena, const struct process *process)
{
    struct process native = *process;

    native.loaded = (struct vec){0};
    vec_each(const struct object, object, &process->loaded)
        if (!object->rescued)
            vec_push(arena, &native.loaded, object);
    return native;
}

static struct process without_strangers(struct machine *machine, const struct process *process,
                                        struct object *caller)
{
    struct process own = *process;

    own.loaded = (struct vec){0};
    vec_each(struct object, object, &process->loaded)
        if (!catalog_related(object_name(machine, caller), object_name(machine, object)) ||
            provenance_shared(machine, caller, object))
            vec_push(machine->arena, &own.loaded, object);
    return own;
}

struct process view_for(struct machine *machine, const struct process *process,
                        const struct request *request)
{
    struct object *caller = request->caller;
    struct situation s = {machine, machine->arena, process, request};

    if (caller && caller->rescued && edge_joins_siblings(&s, &(struct edge){.name = request->name}))
        return without_strangers(machine, process, caller);
    return view_without_rescues(machine->arena, process);
}
