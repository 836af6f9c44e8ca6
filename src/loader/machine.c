#include "loader/machine.h"

#include "elf/alias.h"

void machine_init(struct machine *machine, struct arena *arena, struct packages *packages)
{
    *machine = (struct machine){.arena = arena, .fs.arena = arena, .packages = packages};
}

const struct config *machine_config(struct machine *machine)
{
    if (!machine->config)
        machine->config = config_load(&machine->fs);
    return machine->config;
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
    struct fs_source file;
    struct stat status;

    if (*slot)
        return *slot == &absent ? NULL : *slot;
    path = text_copy(arena, path);
    *slot = &absent;
    if (!fs_open(arena, path, &status, &file))
        return NULL;

    struct object *object = *slot =
        arena_make(arena, struct object, .path = path, .identity = fs_identity(arena, &status),
                   .hard_linked = status.st_nlink > 1);
    void **first = map_slot(arena, &machine->files, object->identity);

    if (*first) {
        const struct object *same = *first;

        fs_close(arena);
        object->elf = same->elf;
        object->status = same->status;
        return object;
    }
    *first = object;
    object->elf = arena_new(arena, struct elf);
    object->status = elf_read(object->elf, &file);
    fs_close(arena);
    return object;
}

struct object *machine_valid_object(struct machine *machine, const char *path)
{
    struct object *object = machine_object(machine, path);

    return object && object->status == ELF_OK ? object : NULL;
}

const char *object_soname(const struct object *object)
{
    return object->elf->soname ? object->elf->soname : path_base(object->path);
}

bool object_has_soname(const struct object *object, const char *name)
{
    return object->elf->soname && streq(object->elf->soname, name);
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
