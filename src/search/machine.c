#include "search/machine.h"

#include "base/text.h"
#include "config/builtin.h"
#include "elf/alias.h"

void machine_init(struct machine *machine, struct arena *arena)
{
    *machine = (struct machine){.arena = arena, .fs.arena = arena, .catalog.arena = arena};
}

const struct config *machine_config(struct machine *machine)
{
    if (!machine->config)
        machine->config = config_load(&machine->fs);
    return machine->config;
}

const struct vec *machine_places(struct machine *machine, const char *name)
{
    struct arena *arena = machine->arena;
    void **slot = map_slot(arena, &machine->places, name);

    if (*slot)
        return *slot;

    struct vec section = builtin_section(arena, builtin_places, name);
    struct vec *list = *slot = arena_new(arena, struct vec);

    *list = builtin_list(arena, &section, "list");
    for (size_t i = 0; i < list->n; i++)
        if (strchr(list->at[i], '{'))
            list->at[i] = text_replace(arena, list->at[i], "{arch}", ELF_ARCH);
    return list;
}

static char absent;

bool machine_has(struct machine *machine, const char *path)
{
    void **slot = map_slot(machine->arena, &machine->existing, path);

    if (!*slot)
        *slot = fs_exists(machine->arena, path) ? (void *)machine : &absent;
    return *slot != &absent;
}

void machine_hide(struct machine *machine, const char *path)
{
    *map_slot(machine->arena, &machine->objects, path) = &absent;
}

struct object *machine_object(struct machine *machine, const char *path)
{
    struct arena *arena = machine->arena;
    void **slot = map_slot(arena, &machine->objects, path);
    struct stat status;

    if (*slot)
        return *slot == &absent ? NULL : *slot;
    path = text_copy(arena, path);
    *slot = &absent;
    if (!fs_open(arena, path, &status))
        return NULL;

    struct object *object = *slot = arena_new(arena, struct object);
    void **first = map_slot(arena, &machine->files, fs_identity(arena, &status));

    if (*first) {
        const struct object *same = *first;

        fs_close(arena);
        *object = (struct object){.path = path, .elf = same->elf, .status = same->status};
        return object;
    }

    struct fs_file file = fs_map_open(arena, path, &status);

    *first = object;
    object->path = path;
    object->elf = arena_new(arena, struct elf);
    object->status = elf_read(object->elf, arena, file.data, file.size);
    return object;
}

const struct libname *object_name(struct machine *machine, struct object *object)
{
    if (!object->name)
        object->name = catalog_name(&machine->catalog,
                                    object->elf->soname ? object->elf->soname : object->path);
    return object->name;
}

const struct vec *object_imports(struct machine *machine, struct object *object)
{
    if (!object->imports) {
        struct vec *imports = arena_new(machine->arena, struct vec);

        *imports = elf_imports(object->elf);
        object->imports = imports;
    }
    return object->imports;
}

const char *object_real_path(struct object *object)
{
    const char *target = alias_target(object->elf);

    return fs_tidy(object->elf->arena, target ? target : object->path);
}
