#include "cuda/installed.h"

#include <stdlib.h>

enum {
    PCI_CLASS_VGA = 0x0300 /* Data-center GPUs are 3D controllers, 0x0302. */
};

struct gpu {
    const char *dir;
    unsigned long id;
};

const char *driver_soname(struct machine *machine)
{
    return catalog_sonames(machine, catalog_driver(), ALL_CUDA_MAJORS).at[0];
}

static const char *version_in(struct arena *arena, const char *path)
{
    struct vec words = text_split(arena, fs_head(arena, path), " \n");

    vec_each(const char, word, &words)
        if (provenance_is_driver_version(word))
            return word;
    return NULL;
}

const char *driver_kernel(struct machine *machine)
{
    if (machine->assumed_driver)
        return machine->assumed_driver;
    /* Containers mask one or the other. */
    if (!machine->kernel_driver)
        machine->kernel_driver = version_in(machine->arena, "/sys/module/nvidia/version");
    if (!machine->kernel_driver)
        machine->kernel_driver = version_in(machine->arena, "/proc/driver/nvidia/version");
    if (!machine->kernel_driver)
        machine->kernel_driver = "";
    return *machine->kernel_driver ? machine->kernel_driver : NULL;
}

bool driver_is_present(struct machine *machine, const struct process *process)
{
    return driver_kernel(machine) ||
           loader_loadable(machine, process, NULL, driver_soname(machine));
}

/* A hexadecimal attribute of a PCI device, or 0. */
static unsigned long attribute(struct arena *arena, const char *dir, const char *name)
{
    const char *text = fs_head(arena, path_join(arena, dir, name));

    return text ? strtoul(text, NULL, 16) : 0;
}

/* None are known on a machine that is only assumed to have a driver. */
static const struct vec *gpus(struct machine *machine)
{
    struct arena *arena = machine->arena;
    struct vec dirs = {0}, *found;

    if (machine->gpus)
        return machine->gpus;
    machine->gpus = found = arena_new(arena, struct vec);
    if (!machine->assumed_driver)
        fs_glob(&machine->fs, "/sys/bus/pci/drivers/nvidia", "*:*", &dirs);
    vec_each(const char, dir, &dirs) {
        unsigned long id = attribute(arena, dir, "device");

        if (id)
            vec_push(arena, found, arena_make(arena, struct gpu, dir, id));
    }
    return found;
}

bool driver_gpus_below(struct machine *machine, unsigned long id, enum gpu_demand demand)
{
    const struct vec *all = gpus(machine);
    size_t below = 0;

    vec_each(const struct gpu, gpu, all)
        below += gpu->id < id;
    return below && (demand == EVERY_GPU || below == all->n);
}

/* A forward-compatibility driver does not serve desktop GPUs. */
static bool serves_compat(struct machine *machine)
{
    const struct vec *all = gpus(machine);

    vec_each(const struct gpu, gpu, all)
        if (attribute(machine->arena, gpu->dir, "class") >> 8 != PCI_CLASS_VGA)
            return true;
    return !all->n;
}

static bool is_compat(struct machine *machine, const struct object *object)
{
    const char *dir = path_dir(machine->arena, fs_follow(machine->arena, object->path));

    return list_matches(places_compat_name, dir);
}

const char *driver_version(struct machine *machine, const struct process *process)
{
    const char *kernel = driver_kernel(machine);
    struct object *library = loader_loadable(machine, process, NULL, driver_soname(machine));
    const char *version = library ? provenance_version(machine, library) : "";

    if (!*version || !kernel)
        return *version ? version : kernel;
    return version_compare(version, kernel) > 0 && is_compat(machine, library) &&
                   serves_compat(machine)
               ? version
               : kernel;
}

/* The section for a CUDA major, or the last one before it; NULL if there is none. */
static const struct cuda_requirements *needs_of(unsigned cuda_major)
{
    const struct cuda_requirements *needs = NULL;

    table_each(row, table_cuda_majors)
        if (row->cuda_major <= cuda_major)
            needs = row;
    return needs;
}

static bool gpus_too_old(struct machine *machine, const struct cuda_requirements *needs,
                         enum gpu_demand demand)
{
    return needs->device && driver_gpus_below(machine, needs->device, demand);
}

const char *driver_needed(struct machine *machine, unsigned cuda_major)
{
    const struct cuda_requirements *needs = needs_of(cuda_major);

    return !needs || gpus_too_old(machine, needs, SOME_GPU) ? NULL : table_text(needs->driver);
}

const char *driver_objection(struct machine *machine, const struct process *process,
                             unsigned cuda_major, enum gpu_demand demand)
{
    struct arena *arena = machine->arena;
    const struct cuda_requirements *needs = needs_of(cuda_major);

    if (!needs || (machine->runnable & cuda_major_bit(cuda_major)))
        return NULL;
    if (gpus_too_old(machine, needs, demand))
        return text_format(arena, "CUDA %u needs a GPU of the %s generation or newer", cuda_major,
                           table_text(needs->oldest));

    const char *minimum = table_text(needs->driver), *version = driver_kernel(machine);

    if (!version || version_compare(version, minimum) < 0)
        version = driver_version(machine, process);
    /* A branch alone, as a user may name it, stands for all its releases. */
    if (version && version_compare(version, minimum) < 0 && !version_extends(minimum, version))
        return text_format(arena, "CUDA %u needs driver %s or newer, and this is %s", cuda_major,
                           minimum, version);
    if (!gpus_too_old(machine, needs, EVERY_GPU))
        machine->runnable |= cuda_major_bit(cuda_major);
    return NULL;
}

const char *driver_compiler_limit(struct machine *machine, const struct process *process,
                                  unsigned cuda_major)
{
    const char *version = driver_version(machine, process), *newest = NULL;

    table_each(row, table_cuda_majors) {
        list_each(item, table_text(row->minors))
            if (version && version_major(item) <= version_major(version))
                newest = strchr(item, ':') + 1;
    }
    if (!newest || version_major(newest) != cuda_major)
        return NULL;
    return text_format(machine->arena, "%u.%u", cuda_major,
                       version_major(strchr(newest, '.') + 1) + 1);
}

/* Whether WSL provides this library, and `object` is not that one. */
static bool is_native_on_wsl(struct machine *machine, struct object *object)
{
    struct arena *arena = machine->arena;
    const char *own = path_join(arena, places_wsl, object_name(machine, object)->soname);

    if (!machine_has(machine, own) || fs_same(arena, own, object->path))
        return false;
    list_each(dir, places_wsl)
        if (path_below(fs_follow(arena, object->path), dir))
            return false;
    return true;
}

const char *driver_mismatch(struct machine *machine, struct object *object)
{
    const char *kernel = driver_kernel(machine), *version = provenance_version(machine, object);

    if (!kernel && is_native_on_wsl(machine, object))
        return "a Linux driver's file, which cannot work under WSL";
    /* The driver that is assumed brings its own files. */
    if (!kernel || !*version || (machine->assumed_driver && !is_compat(machine, object)))
        return NULL;

    int order = version_compare(version, kernel);

    if (order == 0)
        return NULL;
    /* Only the forward-compatibility package may be newer than the kernel module. */
    if (order > 0 && is_compat(machine, object))
        return serves_compat(machine)
                   ? NULL
                   : "a forward-compatibility driver, which does not serve this machine's GPUs";
    return text_format(machine->arena, "from driver %s, but the kernel runs %s", version, kernel);
}
