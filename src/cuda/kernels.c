#include "cuda/installed.h"

enum {
    /* A file is taken to serve a GPU if a tenth of its containers do, or this many. */
    ENOUGH_CONTAINERS = 32,
    /* cuFFT has a single container, and keeps its kernels elsewhere. */
    FEWEST_TELLING_CONTAINERS = 4,
};

struct tally {
    struct machine *machine;
    const struct vec *gpus;
    unsigned newest_ptx; /* that the driver accepts; 0 if unknown */
    struct kernels *kernels;
    size_t containers, last_container;
    size_t *serving,
        *last_serving; /* for each GPU: how many containers do, and the latest of them */
    unsigned lowest_target, oldest_gpu;
};

/* Walks the file's fat binary. Returns its size, or 0 if it has none that can be read. */
static uint64_t walk(struct machine *machine, const struct object *object, fatbin_visitor *visit,
                     struct tally *tally)
{
    struct fs_source file;
    struct stat status;

    if (!fs_open(machine->arena, object->path, &status, &file))
        return 0;

    struct elf_range range = elf_section(&file, ".nv_fatbin");
    bool valid = fatbin_read(&file, range, visit, tally);

    fs_close(machine->arena);
    return valid && tally->containers ? range.size : 0;
}

static void count_container(struct tally *tally, size_t container)
{
    tally->containers += !tally->containers || container != tally->last_container;
    tally->last_container = container;
}

static bool runs_on(const struct tally *tally, const struct fatbin_entry *entry, unsigned gpu)
{
    if (entry->is_ptx && tally->newest_ptx && entry->ptx_version > tally->newest_ptx)
        return false;
    if (entry->suffix == 'a')
        return entry->target == gpu;
    return entry->target <= gpu &&
           ((entry->is_ptx && !entry->suffix) || entry->target / 10 == gpu / 10);
}

static bool count_serving(void *context, size_t container, const struct fatbin_entry *entry)
{
    struct tally *tally = context;
    struct arena *arena = tally->machine->arena;
    bool undecided = false;

    count_container(tally, container);
    if (tally->containers <= ENOUGH_CONTAINERS && tally->kernels->targets.n < ENOUGH_CONTAINERS)
        vec_add(arena, &tally->kernels->targets,
                text_format(arena, "%s_%u%.1s", entry->is_ptx ? "compute" : "sm", entry->target,
                            &entry->suffix));
    for (size_t i = 0; i < tally->gpus->n; i++) {
        unsigned gpu = ((const struct gpu *)tally->gpus->at[i])->capability;

        if (tally->last_serving[i] != tally->containers && (!gpu || runs_on(tally, entry, gpu))) {
            tally->serving[i]++;
            tally->last_serving[i] = tally->containers;
        }
        undecided |= tally->serving[i] < ENOUGH_CONTAINERS;
    }
    return undecided;
}

struct kernels kernels_of(struct machine *machine, const struct process *process,
                          const struct object *object)
{
    const struct vec *gpus = gpus_of(machine);
    struct kernels kernels = {.serves = arena_alloc(machine->arena, gpus->n * sizeof(bool))};
    struct tally tally = {machine,
                          gpus,
                          gpus->n ? driver_newest_ptx(machine, process) : 0,
                          &kernels,
                          .serving = arena_alloc(machine->arena, gpus->n * sizeof(size_t)),
                          .last_serving = arena_alloc(machine->arena, gpus->n * sizeof(size_t))};

    kernels.size = walk(machine, object, count_serving, &tally);
    for (size_t i = 0; i < gpus->n; i++)
        kernels.serves[i] =
            tally.serving[i] >= ENOUGH_CONTAINERS || tally.serving[i] * 10 >= tally.containers;
    return kernels;
}

static bool find_lowest(void *context, size_t container, const struct fatbin_entry *entry)
{
    struct tally *tally = context;

    count_container(tally, container);
    if (entry->target < tally->lowest_target)
        tally->lowest_target = entry->target;
    return tally->lowest_target > tally->oldest_gpu;
}

unsigned kernels_lowest_target(struct machine *machine, struct object *object)
{
    struct tally tally = {.lowest_target = UINT16_MAX, .oldest_gpu = UINT16_MAX};

    vec_each(const struct gpu, gpu, gpus_of(machine))
        if (gpu->capability && gpu->capability < tally.oldest_gpu)
            tally.oldest_gpu = gpu->capability;
    if (tally.oldest_gpu == UINT16_MAX || object->has_old_enough_kernels)
        return 0;
    object->has_old_enough_kernels = !walk(machine, object, find_lowest, &tally) ||
                                     tally.lowest_target <= tally.oldest_gpu ||
                                     tally.containers < FEWEST_TELLING_CONTAINERS;
    return object->has_old_enough_kernels ? 0 : tally.lowest_target;
}
