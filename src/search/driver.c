#include "search/driver.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/builtin.h"
#include "search/loader.h"
#include "search/package.h"

bool driver_is_version(const char *version)
{
    return version_major(version) >= 300 && version[strspn(version, DIGITS)] == '.';
}

static const char *version_in(struct arena *arena, const char *path)
{
    struct vec words = text_split(arena, fs_head(arena, path), " \n");

    vec_each(const char, word, &words)
        if (driver_is_version(word))
            return word;
    return NULL;
}

const char *driver_kernel(struct machine *machine)
{
    /* Containers mask one or the other. */
    if (!machine->kernel_driver)
        machine->kernel_driver = version_in(machine->arena, "/sys/module/nvidia/version");
    if (!machine->kernel_driver)
        machine->kernel_driver = version_in(machine->arena, "/proc/driver/nvidia/version");
    if (!machine->kernel_driver)
        machine->kernel_driver = "";
    return *machine->kernel_driver ? machine->kernel_driver : NULL;
}

/* Whether there are GPUs, and each has a PCI device ID below `lowest`. */
static bool all_devices_below(struct machine *machine, unsigned long lowest)
{
    struct vec paths = {0};
    bool any = false;

    fs_glob(&machine->fs, "/sys/bus/pci/drivers/nvidia", "*:*/device", &paths);
    vec_each(const char, path, &paths) {
        const char *text = fs_head(machine->arena, path);
        unsigned long id = text ? strtoul(text, NULL, 16) : 0;

        if (id >= lowest)
            return false;
        any |= id != 0;
    }
    return any;
}

const char *driver_version(struct machine *machine, const struct snapshot *snapshot)
{
    const char *kernel = driver_kernel(machine);
    struct object *library = loader_loadable(machine, snapshot, "libcuda.so.1");
    const char *version = library ? package_version(machine, library) : "";

    return *version && (!kernel || version_compare(version, kernel) > 0) ? version : kernel;
}

static const char *objection(struct machine *machine, const struct snapshot *snapshot,
                             unsigned generation)
{
    struct arena *arena = machine->arena;
    struct vec needs =
        builtin_section(arena, builtin_generations, text_format(arena, "%u", generation));
    const char *minimum = builtin_value(&needs, "driver"),
               *device = builtin_value(&needs, "device");

    if (!minimum)
        return NULL;

    const char *version = driver_kernel(machine);

    if (device && all_devices_below(machine, strtoul(device, NULL, 16)))
        return text_format(arena, "CUDA %u needs a GPU of the %s generation or newer", generation,
                           builtin_value(&needs, "oldest"));
    if (!version || version_compare(version, minimum) < 0)
        version = driver_version(machine, snapshot);
    if (version && version_compare(version, minimum) < 0)
        return text_format(arena, "CUDA %u needs driver %s or newer, and this is %s", generation,
                           minimum, version);
    return NULL;
}

const char *driver_objection(struct machine *machine, const struct snapshot *snapshot,
                             unsigned generation)
{
    uint64_t bit = generation < 64 ? 1ULL << generation : 0;
    const char *text = machine->runnable & bit ? NULL : objection(machine, snapshot, generation);

    machine->runnable |= text ? 0 : bit;
    return text;
}

const char *driver_mismatch(struct machine *machine, struct object *object)
{
    const char *kernel = driver_kernel(machine), *version = package_version(machine, object);
    int order = kernel && *version ? version_compare(version, kernel) : 0;

    /* Only the forward-compatibility package may be newer than the kernel module. */
    if (order == 0 || (order > 0 && strstr(fs_follow(machine->arena, object->path), "compat")))
        return NULL;
    return text_format(machine->arena, "from driver %s, but the kernel runs %s", version, kernel);
}
