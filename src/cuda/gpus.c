#include "cuda/installed.h"

#include <stdlib.h>

static struct gpu *gpu_with_id(struct arena *arena, unsigned long id)
{
    table_each(row, table_gpus)
        if (row->id == id)
            return arena_make(arena, struct gpu, row->capability, row->consumer);
    return arena_new(arena, struct gpu);
}

const struct vec *gpus_of(struct machine *machine)
{
    struct arena *arena = machine->arena;
    struct vec dirs = {0}, *found;

    if (machine->gpus)
        return machine->gpus;
    machine->gpus = found = arena_new(arena, struct vec);
    /* None are known on a machine that is only assumed to have a driver. */
    if (!machine->assumed_driver)
        fs_glob(&machine->fs, "/sys/bus/pci/drivers/nvidia", "*:*", &dirs);
    vec_each(const char, dir, &dirs) {
        const char *id = fs_head(arena, path_join(arena, dir, "device"));

        if (id)
            vec_push(arena, found, gpu_with_id(arena, strtoul(id, NULL, 16)));
    }
    return found;
}

bool gpus_are_enough(struct machine *machine, size_t unserved, enum gpu_demand demand)
{
    if (demand == EVERY_GPU || machine->every_gpu_matters)
        return !unserved;
    return !unserved || unserved < gpus_of(machine)->n;
}

bool gpus_older_than(struct machine *machine, unsigned capability, enum gpu_demand demand)
{
    size_t older = 0;

    vec_each(const struct gpu, gpu, gpus_of(machine))
        older += gpu->capability && gpu->capability < capability;
    return !gpus_are_enough(machine, older, demand);
}
