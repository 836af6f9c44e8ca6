#include "search/loader.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>

#include "base/text.h"
#include "search/ldcache.h"

/* The subdirectories of glibc-hwcaps, and those that glibc searched, nested, before 2.37. */
#if defined(__x86_64__)
static const char hwcaps_levels[][10] = {"x86-64-v2", "x86-64-v3", "x86-64-v4"};
static const char legacy_hwcaps[][9] = {"tls", "haswell", "xeon_phi", "avx512_1", "x86_64"};
#else
static const char hwcaps_levels[][10] = {""};
static const char legacy_hwcaps[][9] = {"tls", "aarch64", "atomics"};
#endif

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
        vec_add(arena, dir < split ? before_cache : after_cache, dir->dls_name);
}

static const char *replace_token(struct arena *arena, const char *path, const char *token,
                                 const char *value)
{
    path = text_replace(arena, path, text_format(arena, "${%s}", token), value);
    return text_replace(arena, path, text_format(arena, "$%s", token), value);
}

const char *loader_expand(struct machine *machine, const struct snapshot *snapshot,
                          const struct object *object, const char *path)
{
    struct arena *arena = machine->arena;
    const struct vec *system = &snapshot->dirs.system;

    /* $LIB is fixed when glibc is built, as is its first system directory. */
    if (system->n && strchr(path, '$') && strstr(path, "LIB"))
        path = replace_token(arena, path, "LIB", strstr(system->at[0], "lib"));
    if (object && strchr(path, '$'))
        path = replace_token(arena, path, "ORIGIN", path_dir(arena, object->path));
    return path;
}

void loader_split(struct machine *machine, const struct snapshot *snapshot,
                  const struct object *object, const char *path, struct vec *dirs)
{
    struct vec entries = text_split(machine->arena, path, ":");

    vec_each(char, entry, &entries) {
        for (size_t end = strlen(entry); end > 1 && entry[end - 1] == '/';)
            entry[--end] = '\0';
        vec_add(machine->arena, dirs,
                *entry ? loader_expand(machine, snapshot, object, entry) : ".");
    }
}

const struct vec *loader_own_dirs(struct machine *machine, const struct snapshot *snapshot,
                                  struct object *object)
{
    if (!object->own_dirs) {
        struct vec *dirs = arena_new(machine->arena, struct vec);
        const struct elf *elf = object->elf;

        loader_split(machine, snapshot, object, elf->runpath ? elf->runpath : elf->rpath, dirs);
        object->own_dirs = dirs;
    }
    return object->own_dirs;
}

struct vec loader_dirs_for(struct machine *machine, const struct snapshot *snapshot,
                           struct object *object, const struct vec *inherited)
{
    struct arena *arena = machine->arena;
    const struct vec *own = object ? loader_own_dirs(machine, snapshot, object) : &(struct vec){0};
    bool runpath = object && object->elf->runpath;
    struct vec dirs = {0};

    if (!runpath) {
        vec_extend(arena, &dirs, own);
        vec_extend(arena, &dirs, inherited);
        vec_extend(arena, &dirs, &snapshot->dirs.program);
    }
    vec_extend(arena, &dirs, &snapshot->dirs.environment);
    if (runpath)
        vec_extend(arena, &dirs, own);
    return dirs;
}

struct object *loader_loaded(const struct snapshot *snapshot, const char *name)
{
    /* glibc also knows the names by which it was asked, which are as a rule the files' names. */
    bool by_file = !(snapshot->unfound && streq(name, snapshot->unfound)) &&
                   !(snapshot->failed && streq(name, snapshot->request));

    vec_each(struct object, object, &snapshot->loaded) {
        const char *soname = object->elf->soname;

        if ((soname && streq(soname, name)) || streq(object->path, name) ||
            (by_file && !object->elf->executable && streq(path_base(object->path), name)))
            return object;
    }
    return NULL;
}

static const char *legacy_variant(struct arena *arena, const char *dir, const char *name,
                                  size_t first)
{
    for (size_t i = first; i < ARRAY_SIZE(legacy_hwcaps); i++) {
        const char *subdir = path_join(arena, dir, legacy_hwcaps[i]), *path;

        if (!fs_exists(arena, subdir))
            continue;
        path = path_join(arena, subdir, name);
        if (fs_exists(arena, path) || (path = legacy_variant(arena, subdir, name, i + 1)))
            return path;
    }
    return NULL;
}

const char *loader_variant(struct arena *arena, const char *dir, const char *name)
{
    const char *hwcaps = path_join(arena, dir, "glibc-hwcaps");

    if (*hwcaps_levels[0] && fs_exists(arena, hwcaps)) {
        for (size_t i = 0; i < ARRAY_SIZE(hwcaps_levels); i++) {
            const char *path = path_join(arena, path_join(arena, hwcaps, hwcaps_levels[i]), name);

            if (fs_exists(arena, path))
                return path;
        }
    }
    return version_compare(gnu_get_libc_version(), "2.37") < 0 ? legacy_variant(arena, dir, name, 0)
                                                               : NULL;
}

bool loader_unsure(struct arena *arena, const struct vec *dirs, const char *name)
{
    vec_each(const char, dir, dirs)
        if (strstr(dir, "PLATFORM") || loader_variant(arena, dir, name))
            return true;
    return false;
}

struct elf_span loader_cache(struct machine *machine)
{
    if (!machine->ldcache) {
        struct elf_span *cache = arena_new(machine->arena, struct elf_span);
        struct fs_file file;

        if (fs_map(machine->arena, "/etc/ld.so.cache", &file))
            *cache = ldcache_open(file.data, file.size);
        if (cache->size)
            machine->ldcache_time = file.stat.st_mtim;
        machine->ldcache = cache;
    }
    return *machine->ldcache;
}

static bool precedes(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

/* These directories are large, and reading them would be most of the cost of a search. */
const struct vec *loader_unindexed_dirs(struct machine *machine, const struct snapshot *snapshot)
{
    struct vec identities = {0};
    struct stat status;

    if (machine->unindexed)
        return machine->unindexed;
    loader_cache(machine);
    machine->unindexed = arena_new(machine->arena, struct vec);
    vec_each(const char, dir, &snapshot->dirs.system)
        if (fs_stat(machine->arena, dir, &status) &&
            !precedes(status.st_mtim, machine->ldcache_time) &&
            vec_add(machine->arena, &identities, fs_identity(machine->arena, &status)))
            vec_push(machine->arena, machine->unindexed, dir);
    return machine->unindexed;
}

static struct object *try_path(struct machine *machine, const char *path)
{
    struct object *object =
        path ? machine_object(machine, fs_absolute(machine->arena, path)) : NULL;

    return object && object->status != ELF_FOREIGN ? object : NULL;
}

static struct object *try_dirs(struct machine *machine, const struct vec *dirs, const char *name)
{
    struct object *object = NULL;

    vec_each(const char, dir, dirs)
        if ((object = try_path(machine, path_join(machine->arena, dir, name))))
            break;
    return object;
}

/* Asked once for each directory: the empty name stands for any. */
static bool has_variants(struct machine *machine, const char *dir)
{
    void **known = map_slot(machine->arena, &machine->variants, dir);

    if (!*known)
        *known =
            fs_exists(machine->arena, dir) && loader_variant(machine->arena, dir, "") ? "y" : "";
    return *(const char *)*known;
}

struct object *loader_find(struct machine *machine, const struct snapshot *snapshot,
                           const struct vec *dirs, bool system, const char *name)
{
    struct object *object = try_dirs(machine, dirs, name);

    const char *cached = object ? NULL : ldcache_find(loader_cache(machine), name);

    if (cached && !system)
        vec_each(const char, dir, &snapshot->dirs.system)
            if (cached && text_after(cached, path_join(machine->arena, dir, "")))
                cached = NULL;
    if (cached)
        object = try_path(machine, cached);
    if (!object && system)
        object = try_dirs(machine, &snapshot->dirs.system, name);
    /* glibc prefers variants, but they are rare and dear to look for. */
    for (size_t i = 0; !object && i < dirs->n; i++)
        if (has_variants(machine, dirs->at[i]))
            object = try_path(machine, loader_variant(machine->arena, dirs->at[i], name));
    return object;
}

struct object *loader_loadable(struct machine *machine, const struct snapshot *snapshot,
                               const char *name)
{
    struct object *object = loader_loaded(snapshot, name);

    if (!object)
        object = loader_find(machine, snapshot, &snapshot->dirs.request, true, name);
    return object && object->status == ELF_OK ? object : NULL;
}
