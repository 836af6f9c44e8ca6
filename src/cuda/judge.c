#include "cuda/installed.h"

#include "elf/alias.h"

/*
 * A stub that was copied out of stubs/ still has its shape: a small file of many functions, none
 * long enough to do anything. The driver's stubs return an error; the others also say what they
 * are.
 */
static bool is_stub(struct machine *machine, struct object *object)
{
    enum {
        LARGEST_FILE = 1 << 20,
        FEWEST_FUNCTIONS = 32,
        LONGEST_FUNCTION = 48
    };
    const struct library *library = object_name(machine, object)->library;

    if (object->loaded || object->elf->file_size > LARGEST_FILE)
        return false;
    if (streq(path_base(path_dir(machine->arena, fs_follow(machine->arena, object->path))),
              "stubs"))
        return true;

    /* One long function settles it, without reading all the others. */
    list_each(name, table_text(library->symbols)) {
        const Elf64_Sym *symbol = elf_find(object->elf, name, NULL);

        if (symbol && symbol->st_size > LONGEST_FUNCTION)
            return false;
    }

    struct vec exports = elf_exports(object->elf);

    vec_each(const struct elf_symbol, symbol, &exports)
        if (symbol->raw->st_size > LONGEST_FUNCTION)
            return false;
    return (library->driver && exports.n >= FEWEST_FUNCTIONS) ||
           mentions_text(machine, object, "stub");
}

static const char *too_new(struct machine *machine, const struct process *process,
                           struct object *object, enum gpu_demand demand)
{
    const struct libname *name = object_name(machine, object);
    uint64_t cuda_majors = catalog_cuda_majors(machine, name);
    unsigned newest = cuda_majors ? 63 - (unsigned)__builtin_clzll(cuda_majors) : 0;

    /* Finding the copy's CUDA major can be slow, so skip that if the newest one would run. */
    if (!catalog_is_future(name) && !driver_objection(machine, process, newest, demand))
        return NULL;
    return driver_objection(machine, process, provenance_cuda_major(machine, object), demand);
}

const char *judge_ceiling(struct machine *machine, const struct library *library,
                          enum gpu_demand demand)
{
    bool applies = library->ceiling && gpus_older_than(machine, library->ceiling_gpu, demand);

    return applies ? table_text(library->ceiling) : NULL;
}

struct flaw judge_copy(struct machine *machine, const struct process *process,
                       struct object *object, enum gpu_demand demand)
{
    const struct library *library = object_name(machine, object)->library;
    const char *text = loader_obstacle(machine, process, object, true);

    if (text)
        return (struct flaw){FLAW_UNLOADABLE, text};
    if (!library)
        return (struct flaw){FLAW_NONE};

    bool real = !alias_target(object->elf);

    if (real && is_stub(machine, object))
        return (struct flaw){FLAW_STUB, "a stub, meant only for linking"};
    if (real && library->driver && (text = driver_mismatch(machine, object)))
        return (struct flaw){FLAW_OTHER_DRIVER, text};
    if ((text = too_new(machine, process, object, demand)))
        return (struct flaw){FLAW_TOO_NEW, text};
    if ((text = judge_ceiling(machine, library, demand)) &&
        version_compare(provenance_version(machine, object), text) >= 0)
        return (struct flaw){FLAW_DROPS_GPU,
                             text_format(machine->arena,
                                         "no longer supports this GPU; releases before %s do",
                                         text)};

    unsigned lowest =
        real && !library->driver && !object->loaded ? kernels_lowest_target(machine, object) : 0;

    if (lowest && gpus_older_than(machine, lowest, demand))
        return (struct flaw){
            FLAW_DROPS_GPU,
            text_format(machine->arena, "has no code for GPUs before sm_%u", lowest)};
    list_each(symbol, table_text(library->symbols))
        if (real && !elf_find(object->elf, symbol, NULL))
            return (struct flaw){FLAW_INCOMPLETE, text_format(machine->arena, "lacks %s", symbol)};
    return (struct flaw){FLAW_NONE};
}

const char *judge_candidate(struct machine *machine, const struct process *process,
                            const struct copy *copy)
{
    struct object *object = copy->object;
    const char *obstacle = loader_obstacle(machine, process, object, false);

    if (obstacle || object->loaded)
        return obstacle;
    if (copy->exposed)
        return "any user can write to it or its directory";
    if (strstr(object->path, "${") ||
        !streq(object->path, loader_expand(machine, process, object, object->path)))
        return "glibc would expand the $ in its path";
    return judge_copy(machine, process, object, SOME_GPU).text;
}

const struct copy *judge_next_newer(struct copies *copies, struct object *than)
{
    struct machine *machine = copies->machine;
    unsigned cuda_major = provenance_cuda_major(machine, than);

    for (const struct copy *copy; (copy = copies_next(copies));) {
        unsigned own = provenance_cuda_major(machine, copy->object);

        if ((!own || !cuda_major || own == cuda_major) &&
            version_compare(provenance_version(machine, copy->object),
                            provenance_version(machine, than)) > 0 &&
            !judge_candidate(machine, copies->process, copy))
            return copy;
    }
    return NULL;
}
