#include "loader/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "elf/alias.h"

static bool is_system_dir(const char *dir)
{
    if (text_after(dir, "/usr/"))
        dir += strlen("/usr");
    return streq(dir, "/lib") || streq(dir, "/lib64") || streq(dir, "/lib/" ELF_ARCH "-linux-gnu");
}

void loader_ask(struct arena *arena, void *map, struct vec *before_cache, struct vec *after_cache)
{
    Dl_serinfo size, *info;

    if (dlinfo(map, RTLD_DI_SERINFOSIZE, &size) != 0)
        arena_fail(arena, ENOMEM, NULL);
    info = arena_take(arena, size.dls_size + sizeof(size));
    *info = size;
    if (dlinfo(map, RTLD_DI_SERINFO, info) != 0)
        arena_fail(arena, ENOMEM, NULL);

    /* glibc does not say where the cache comes: before the trailing system directories. */
    const Dl_serpath *first = info->dls_serpath, *end = first + info->dls_cnt, *split = end;
    struct vec seen = {0};

    while (split > first && is_system_dir(split[-1].dls_name) &&
           vec_add(arena, &seen, split[-1].dls_name))
        split--;
    for (const Dl_serpath *dir = first; dir < end; dir++)
        vec_add(arena, dir < split ? before_cache : after_cache,
                *dir->dls_name ? dir->dls_name : ".");
}

/* The length of "NAME" or "{NAME}" at `text`, or 0. A longer identifier is not the token. */
static size_t token_length(const char *text, const char *name)
{
    const char *rest = text_after(text + (*text == '{'), name);

    if (!rest || (*text == '{' ? *rest != '}' : *rest && strchr(LETTERS DIGITS "_", *rest)))
        return 0;
    return (size_t)(rest - text) + (*text == '{');
}

const char *loader_expand(struct machine *machine, const struct process *process,
                          const struct object *object, const char *path)
{
    struct arena *arena = machine->arena;
    struct vec pieces = {0};

    for (const char *dollar; (dollar = strchr(path, '$'));) {
        const char *value = "$";
        size_t length;

        if (object && (length = token_length(dollar + 1, "ORIGIN")))
            value = path_dir(arena, object->path);
        /* $LIB is fixed when glibc is built, as is its first system directory. */
        else if (process->system_dirs.n && (length = token_length(dollar + 1, "LIB")))
            value = strstr(process->system_dirs.at[0], "lib");
        else if ((length = token_length(dollar + 1, "PLATFORM")))
            value = (const char *)getauxval(AT_PLATFORM); /* glibc may have a name of its own. */
        vec_push(arena, &pieces, text_slice(arena, path, (size_t)(dollar - path)));
        vec_push(arena, &pieces, value);
        path = dollar + 1 + length;
    }
    if (!pieces.n)
        return path;
    vec_push(arena, &pieces, path);
    return text_join(arena, &pieces, "");
}

void loader_split(struct machine *machine, const struct process *process,
                  const struct object *object, const char *path, struct vec *dirs)
{
    struct vec entries = text_split(machine->arena, path, ":");

    vec_each(char, entry, &entries) {
        for (size_t end = strlen(entry); end > 1 && entry[end - 1] == '/';)
            entry[--end] = '\0';
        vec_add(machine->arena, dirs,
                *entry ? loader_expand(machine, process, object, entry) : ".");
    }
}

const struct vec *loader_own_dirs(struct machine *machine, const struct process *process,
                                  struct object *object)
{
    if (!object->own_dirs) {
        struct vec *dirs = arena_new(machine->arena, struct vec);

        loader_split(machine, process, object, elf_search_path(object->elf), dirs);
        object->own_dirs = dirs;
    }
    return object->own_dirs;
}

struct vec loader_dirs_for(struct machine *machine, const struct process *process,
                           struct object *object, const struct vec *inherited)
{
    struct arena *arena = machine->arena;
    const struct vec *own = object ? loader_own_dirs(machine, process, object) : &(struct vec){0};
    bool runpath = object && object->elf->runpath;
    struct vec dirs = {0};

    if (!runpath) {
        vec_extend(arena, &dirs, own);
        if (inherited)
            vec_extend(arena, &dirs, inherited);
        vec_extend(arena, &dirs, &process->program_dirs);
    }
    vec_extend(arena, &dirs, &process->variable_dirs);
    if (runpath)
        vec_extend(arena, &dirs, own);
    return dirs;
}

bool loader_answers_to(const struct object *object, const char *name, bool by_file)
{
    return object_has_soname(object, name) || streq(object->path, name) ||
           (by_file && !object->elf->executable && streq(path_base(object->path), name));
}

struct object *loader_loaded(const struct process *process, const char *name, bool by_file)
{
    vec_each(struct object, object, &process->loaded)
        if (loader_answers_to(object, name, by_file))
            return object;
    return NULL;
}

const struct ldcache *loader_cache(struct machine *machine)
{
    if (!machine->ldcache) {
        struct ldcache *cache = arena_new(machine->arena, struct ldcache);
        struct fs_file file;

        if (fs_map(machine->arena, "/etc/ld.so.cache", &file))
            *cache = ldcache_open(file.data, file.size);
        if (cache->count)
            machine->ldcache_time = file.stat.st_mtim;
        machine->ldcache = cache;
    }
    return machine->ldcache;
}

/* These directories are large, and reading them would be most of the cost of a search. */
const struct vec *loader_unindexed_dirs(struct machine *machine, const struct process *process)
{
    struct vec identities = {0};
    struct stat status;

    if (machine->unindexed)
        return machine->unindexed;
    loader_cache(machine);

    struct vec *unindexed = arena_new(machine->arena, struct vec);

    vec_each(const char, dir, &process->system_dirs)
        if (fs_stat(machine->arena, dir, &status) &&
            !fs_earlier(status.st_mtim, machine->ldcache_time) &&
            vec_add(machine->arena, &identities, fs_identity(machine->arena, &status)))
            vec_push(machine->arena, unindexed, dir);
    return machine->unindexed = unindexed;
}

static struct object *try_path(struct machine *machine, const char *path)
{
    struct object *object =
        path ? machine_object(machine, fs_absolute(machine->arena, path)) : NULL;

    return object && object->status != ELF_FOREIGN ? object : NULL;
}

const char *loader_variant(struct fs *fs, const char *dir, const char *name)
{
    struct vec dirs = {0};

    list_each(pattern, places_variants)
        fs_glob(fs, dir, pattern, &dirs);
    if (version_compare(gnu_get_libc_version(), "2.37") < 0)
        list_each(pattern, places_old_variants)
            fs_glob(fs, dir, pattern, &dirs);
    vec_each(const char, below, &dirs)
        if (fs_exists(fs->arena, path_join(fs->arena, below, name)))
            return path_join(fs->arena, below, name);
    return NULL;
}

static struct object *try_dirs(struct machine *machine, const struct vec *dirs, const char *name)
{
    struct object *object = NULL;

    vec_each(const char, dir, dirs)
        if ((object = try_path(machine, path_join(machine->arena, dir, name))))
            break;
    return object;
}

const char *loader_variant_in(struct machine *machine, const struct vec *dirs, const char *name)
{
    vec_each(const char, dir, dirs) {
        const char *known = map_get(&machine->variants, dir), *path;

        if (!known) {
            known = machine_has(machine, dir) ? loader_variant(&machine->fs, dir, "") : NULL;
            *map_slot(machine->arena, &machine->variants, dir) = (void *)(known ? known : "");
        }
        if (known && *known && (path = loader_variant(&machine->fs, dir, name)))
            return path;
    }
    return NULL;
}

struct object *loader_find(struct machine *machine, const struct process *process,
                           const struct vec *dirs, bool system, const char *name)
{
    struct object *object = try_dirs(machine, dirs, name);
    const char *cached = object ? NULL : ldcache_find(machine->arena, loader_cache(machine), name);

    if (!system)
        vec_each(const char, dir, &process->system_dirs)
            if (cached && path_below(cached, dir))
                cached = NULL;
    if (cached)
        object = try_path(machine, cached);
    if (!object && system)
        object = try_dirs(machine, &process->system_dirs, name);
    return object ? object : try_path(machine, loader_variant_in(machine, dirs, name));
}

bool loader_refuses_stack(const struct object *file)
{
    if (!file->elf->executable_stack || version_compare(gnu_get_libc_version(), "2.41") < 0)
        return false;

    const char *tunables = secure_getenv("GLIBC_TUNABLES");

    return !tunables || !strstr(tunables, "glibc.rtld.execstack=2");
}

const char *loader_obstacle(struct machine *machine, const struct process *process,
                            const struct object *file, bool starting)
{
    if (file->loaded)
        return NULL;
    if (file->status != ELF_OK)
        return elf_status_text(file->status);
    if (file->elf->executable)
        return "an executable";

    const char *target = alias_target(file->elf);

    if (target && !machine_has(machine, target))
        return text_format(machine->arena, "an alias for %s, which is gone", target);
    if (!starting && file->elf->noopen)
        return "marked as not for dlopen";
    if (!starting && !process->executable_stack && loader_refuses_stack(file))
        return "built for an executable stack, which dlopen refuses since glibc 2.41";
    return NULL;
}

struct object *loader_loadable(struct machine *machine, const struct process *process,
                               const struct vec *dirs, const char *name)
{
    struct vec common = dirs ? *dirs : loader_dirs_for(machine, process, NULL, NULL);
    struct object *object = loader_loaded(process, name, true);

    if (!object)
        object = loader_find(machine, process, &common, true, name);
    return object && !loader_obstacle(machine, process, object, false) ? object : NULL;
}
