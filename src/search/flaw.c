#include "search/flaw.h"

#include "base/text.h"
#include "elf/alias.h"
#include "search/driver.h"
#include "search/package.h"

const char *flaw_lacking(struct arena *arena, struct object *object, const struct vec *symbols)
{
    vec_each(const char, symbol, symbols)
        if (!elf_find(object->elf, symbol, NULL))
            return text_format(arena, "lacks %s", symbol);
    return NULL;
}

const char *flaw_at_run_time(struct machine *machine, const struct snapshot *snapshot,
                             struct object *object)
{
    const struct libname *name = object_name(machine, object);

    if (!name->library || alias_target(object->elf))
        return NULL;
    if (package_is_stub(machine, object))
        return "a stub, meant only for linking";
    if (name->library->driver)
        return driver_mismatch(machine, object);

    struct vec releases = catalog_releases(&machine->catalog, name);
    const struct release *newest = releases.n ? releases.at[releases.n - 1] : NULL;

    /* The generation can be dear to find out, and matters only on an old machine. */
    if (!newest || !driver_objection(machine, snapshot, newest->generation))
        return NULL;
    return driver_objection(machine, snapshot, package_generation(machine, object));
}

const char *flaw_find(struct machine *machine, const struct snapshot *snapshot,
                      const struct copy *copy)
{
    struct object *object = copy->object;
    const struct library *library = copy->name->library;

    if (object->loaded || alias_target(object->elf))
        return NULL;
    if (object->status != ELF_OK)
        return elf_status_text(object->status);
    if (object->elf->executable)
        return "an executable";
    if (copy->exposed)
        return "any user can write to it or its directory";
    if (strstr(object->path, "$ORIGIN") || strstr(object->path, "$LIB") ||
        strstr(object->path, "$PLATFORM") || strstr(object->path, "${"))
        return "glibc would expand the $ in its path";

    const char *flaw = flaw_at_run_time(machine, snapshot, object);

    return flaw || !library ? flaw : flaw_lacking(machine->arena, object, &library->symbols);
}
