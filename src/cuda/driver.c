#include "cuda/installed.h"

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

static bool is_compat(struct machine *machine, const struct object *object)
{
    const char *dir = path_dir(machine->arena, fs_follow(machine->arena, object->path));

    return list_matches(places_compat_name, dir);
}

/* The list of kernel branches in the note of a forward-compatibility driver, or NULL. */
static const char *branches_in_note(struct arena *arena, const struct object *object)
{
    enum {
        LARGEST_NOTE = 4096
    };
    static const char key[] = "\"driver\":";
    struct fs_source file;
    struct stat status;

    if (!fs_open(arena, object->path, &status, &file))
        return NULL;

    struct elf_range note = elf_section(&file, ".note.cuda.fwd_compatibility");
    char *text = arena_alloc(arena, LARGEST_NOTE + 1);

    fs_copy(&file, note.offset, note.size < LARGEST_NOTE ? note.size : LARGEST_NOTE, text);
    fs_close(arena);

    const char *list = memmem(text, LARGEST_NOTE, key, strlen(key));

    return list ? text_slice(arena, list, strcspn(list, "]")) : NULL;
}

/* Why a forward-compatibility driver that is newer than the kernel module cannot work, or NULL. */
static const char *compat_objection(struct machine *machine, const struct object *object)
{
    struct arena *arena = machine->arena;
    const char *branch = text_format(arena, "%u", version_major(driver_kernel(machine)));
    struct vec branches = text_split(arena, branches_in_note(arena, object), "[, ");
    size_t consumer = 0;

    vec_each(const struct gpu, gpu, gpus_of(machine))
        consumer += gpu->consumer;
    if (!gpus_are_enough(machine, consumer, SOME_GPU))
        return "a forward-compatibility driver, which does not serve this machine's GPUs";
    if (branches.n && !vec_has(&branches, branch))
        return text_format(arena, "a forward-compatibility driver, which does not serve driver %s",
                           branch);
    return NULL;
}

const char *driver_version(struct machine *machine, const struct process *process)
{
    const char *kernel = driver_kernel(machine);
    struct object *library = loader_loadable(machine, process, NULL, driver_soname(machine));
    const char *version = library ? provenance_version(machine, library) : "";

    if (!*version && !kernel)
        return machine->reported_driver;
    if (!*version || !kernel)
        return kernel ? kernel : version;

    bool lifts = version_compare(version, kernel) > 0 && is_compat(machine, library) &&
                 !compat_objection(machine, library);

    return lifts ? version : kernel;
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
    return needs->gpu && gpus_older_than(machine, needs->gpu, demand);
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

/* The newest release of CUDA that the driver is known to run in full; NULL if there is none. */
static const struct driver_branch *branch_of(const char *version)
{
    const struct driver_branch *found = NULL;

    table_each(branch, table_branches)
        if (version && branch->branch <= version_major(version))
            found = branch;
    return found;
}

const char *driver_compiler_limit(struct machine *machine, const struct process *process,
                                  unsigned cuda_major)
{
    const struct driver_branch *branch = branch_of(driver_version(machine, process));

    if (!branch || branch->cuda_major != cuda_major)
        return NULL;
    return text_format(machine->arena, "%u.%u", cuda_major, branch->cuda_minor + 1);
}

unsigned driver_newest_ptx(struct machine *machine, const struct process *process)
{
    const char *version = driver_version(machine, process);
    const struct driver_branch *branch = branch_of(version);

    return branch && branch->branch == version_major(version) ? branch->ptx_version : 0;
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
        return compat_objection(machine, object);
    return text_format(machine->arena, "from driver %s, but the kernel runs %s", version, kernel);
}
