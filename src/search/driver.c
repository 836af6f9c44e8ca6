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

const struct driver *driver_read(struct machine *machine)
{
    struct arena *arena = machine->arena;
    struct vec devices = {0};

    if (machine->driver)
        return machine->driver;

    struct driver *driver = arena_new(arena, struct driver);

    /* Containers mask one or the other. */
    driver->kernel = version_in(arena, "/sys/module/nvidia/version");
    if (!driver->kernel)
        driver->kernel = version_in(arena, "/proc/driver/nvidia/version");
    fs_glob(&machine->fs, "/sys/bus/pci/drivers/nvidia", "*:*/device", &devices);
    vec_each(const char, path, &devices) {
        const char *text = fs_head(arena, path);
        unsigned id = text ? (unsigned)strtoul(text, NULL, 16) : 0;

        if (id > driver->newest_device)
            driver->newest_device = id;
    }
    return machine->driver = driver;
}

const char *driver_version(struct machine *machine, const struct snapshot *snapshot)
{
    const char *kernel = driver_read(machine)->kernel;
    struct object *library = loader_loadable(machine, snapshot, "libcuda.so.1");
    const char *version = library ? package_version(machine, library) : "";

    return *version && (!kernel || version_compare(version, kernel) > 0) ? version : kernel;
}

const char *driver_objection(struct machine *machine, const struct snapshot *snapshot,
                             unsigned generation)
{
    struct arena *arena = machine->arena;
    struct vec needs =
        builtin_section(arena, builtin_generations, text_format(arena, "%u", generation));
    const char *minimum = builtin_value(&needs, "driver"),
               *device = builtin_value(&needs, "device");

    if (!minimum)
        return NULL;

    const struct driver *driver = driver_read(machine);
    const char *version = driver->kernel;

    if (device && driver->newest_device && driver->newest_device < strtoul(device, NULL, 16))
        return text_format(arena, "CUDA %u needs a GPU of the %s generation or newer", generation,
                           builtin_value(&needs, "oldest"));
    if (!version || version_compare(version, minimum) < 0)
        version = driver_version(machine, snapshot);
    if (version && version_compare(version, minimum) < 0)
        return text_format(arena, "CUDA %u needs driver %s or newer, and this is %s", generation,
                           minimum, version);
    return NULL;
}

const char *driver_mismatch(struct machine *machine, struct object *object)
{
    const char *kernel = driver_read(machine)->kernel, *version = package_version(machine, object);
    int order = kernel && *version ? version_compare(version, kernel) : 0;

    /* Only the forward-compatibility package may be newer than the kernel module. */
    if (order == 0 || (order > 0 && strstr(fs_follow(machine->arena, object->path), "compat")))
        return NULL;
    return text_format(machine->arena, "from driver %s, but the kernel runs %s", version, kernel);
}
