#include "search/flaw.h"

#include "base/text.h"
#include "elf/alias.h"
#include "search/loader.h"
#include "search/mentions.h"
#include "search/provenance.h"

const char *flaw_lacking(struct arena *arena, struct object *object, const struct vec *symbols)
{
    vec_each(const char, symbol, symbols)
        if (!elf_find(object->elf, symbol, NULL))
            return text_format(arena, "lacks %s", symbol);
    return NULL;
}

/*
 * A stub that was copied out of stubs/ still has its shape: a small file of many functions, none
 * long enough to do anything. The driver's stubs return an error; the others also say what they
 * are.
 */
bool flaw_is_stub(struct machine *machine, struct object *object)
{
    enum {
        LARGEST_FILE = 1 << 20,
        FEWEST_FUNCTIONS = 32,
        LONGEST_FUNCTION = 48
    };
    const struct library *library = object_name(machine, object)->library;

    if (!library || object->loaded || object->elf->file_size > LARGEST_FILE)
        return false;
    if (streq(path_base(path_dir(machine->arena, fs_follow(machine->arena, object->path))),
              "stubs"))
        return true;

    /* One long function settles it, without reading all the others. */
    vec_each(const char, name, &library->symbols) {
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

const char *flaw_wrong_file(struct machine *machine, struct object *object)
{
    const struct library *library = object_name(machine, object)->library;

    if (!library || alias_target(object->elf))
        return NULL;
    if (flaw_is_stub(machine, object))
        return "a stub, meant only for linking";
    return library->driver ? driver_mismatch(machine, object) : NULL;
}

const char *flaw_too_new(struct machine *machine, const struct process *process,
                         struct object *object, enum gpu_demand demand)
{
    const struct libname *name = object_name(machine, object);
    uint64_t generations = name->library ? catalog_generations(&machine->catalog, name) : 0;

    /* Which of several it is can be dear to find out, and matters only on an old machine. */
    if (!catalog_is_future(name) &&
        !(generations &&
          driver_objection(machine, process, 63 - (unsigned)__builtin_clzll(generations), demand)))
        return NULL;
    return driver_objection(machine, process, provenance_generation(machine, object), demand);
}

const char *flaw_find(struct machine *machine, const struct process *process,
                      const struct copy *copy)
{
    struct object *object = copy->object;
    const struct library *library = copy->name->library;
    const char *flaw = loader_obstacle(machine, process, object, false);

    if (flaw || object->loaded || alias_target(object->elf))
        return flaw;
    if (copy->exposed)
        return "any user can write to it or its directory";
    if (strstr(object->path, "${") ||
        !streq(object->path, loader_expand(machine, process, object, object->path)))
        return "glibc would expand the $ in its path";
    if (!library || (flaw = flaw_wrong_file(machine, object)) ||
        (flaw = flaw_too_new(machine, process, object, SOME_GPU)))
        return flaw;
    return flaw_lacking(machine->arena, object, &library->symbols);
}
