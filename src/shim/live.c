#include "shim/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/hash.h"

struct extent {
    struct link_map *map; /* NULL if no object holds the address */
    const void *start;
};

static struct extent find_object(const void *address)
{
#if __GLIBC_PREREQ(2, 35)
    struct dl_find_object found;

    if (_dl_find_object((void *)address, &found) == 0)
        return (struct extent){found.dlfo_link_map, found.dlfo_map_start};
#else
    struct link_map *map;
    Dl_info info;

    if (dladdr1(address, &info, (void **)&map, RTLD_DL_LINKMAP))
        return (struct extent){map, info.dli_fbase};
#endif
    return (struct extent){0};
}

const void *live_start(const struct link_map *map)
{
    /* For an executable with gaps between its segments, glibc gives the start of one of them. */
    return map->l_prev ? find_object(map->l_ld).start
                       : (const void *)(getauxval(AT_PHDR) & ~(getauxval(AT_PAGESZ) - 1));
}

static struct link_map *own_map(void)
{
    static struct link_map *_Atomic map;

    if (!map)
        map = find_object((const void *)find_object).map;
    return map;
}

struct link_map *live_program(void)
{
    struct link_map *map = own_map();

    while (map->l_prev)
        map = map->l_prev;
    return map;
}

bool live_is_preloaded(void)
{
    const struct link_map *glibc = find_object((const void *)getauxval).map;

    for (const struct link_map *map = own_map(); map; map = map->l_prev)
        if (map == glibc)
            return false;
    return true;
}

struct link_map *live_caller(const void *address)
{
    struct link_map *map = find_object(address).map;

    return map ? map : live_program();
}

bool live_in_base_namespace(struct link_map *map)
{
    Lmid_t namespace;

    return dlinfo(map, RTLD_DI_LMID, &namespace) == 0 && namespace == LM_ID_BASE;
}

static bool has_variants(struct arena *arena, const char *dir)
{
    /* glibc, too, looks for a directory's variants once in the life of a process. */
    static uint64_t plain[64];
    uint64_t hash = hash_text(dir), *slot = &plain[hash % ARRAY_SIZE(plain)];

    if (*slot == hash)
        return false;
    if (loader_variant(&(struct fs){arena}, dir, ""))
        return true;
    if (*dir == '/')
        *slot = hash;
    return false;
}

static bool any_holds(struct arena *arena, const struct vec *dirs, size_t first, const char *name)
{
    for (size_t i = first; i < dirs->n; i++)
        if (fs_exists(arena, path_join(arena, dirs->at[i], name)))
            return true;
    for (size_t i = first; i < dirs->n; i++)
        if (has_variants(arena, dirs->at[i]) &&
            loader_variant(&(struct fs){arena}, dirs->at[i], name))
            return true;
    return false;
}

static bool same_search(struct arena *arena, struct link_map *caller, const char *name)
{
    struct vec theirs = {0}, ours = {0}, their_system = {0}, our_system = {0};
    size_t common = 0;

    loader_ask(arena, caller, &theirs, &their_system);
    loader_ask(arena, own_map(), &ours, &our_system);
    if (their_system.n != our_system.n)
        return false;
    while (theirs.n && ours.n && streq(theirs.at[theirs.n - 1], ours.at[ours.n - 1]))
        theirs.n--, ours.n--;
    while (common < theirs.n && common < ours.n && streq(theirs.at[common], ours.at[common]))
        common++;
    return !any_holds(arena, &theirs, common, name) && !any_holds(arena, &ours, common, name);
}

static bool has_soname(const char *name)
{
    /* Nearly every library's file has its soname, so only those are looked into. */
    for (const struct link_map *map = live_program(); map; map = map->l_next)
        if (streq(path_base(map->l_name), name) &&
            elf_loaded_has(map->l_addr, map->l_ld, DT_SONAME, name))
            return true;
    return false;
}

struct comparison {
    struct arena *arena;
    struct link_map *caller;
    const char *name;
    enum search search;
};

static void compare(void *context)
{
    struct comparison *c = context;

    if (same_search(c->arena, c->caller, c->name))
        c->search = SEARCH_COMMON;
    else
        c->search = has_soname(c->name) ? SEARCH_NEEDLESS : SEARCH_CALLERS_OWN;
}

static void compare_in_arena(void *context)
{
    struct comparison *c = context;

    arena_run(c->arena, compare, c);
}

enum search live_search(struct arena *arena, struct link_map *caller, const char *name)
{
    struct comparison c = {arena, caller, name, SEARCH_UNKNOWN};

    if (strchr(name, '/'))
        return strchr(name, '$') ? SEARCH_CALLERS_OWN : SEARCH_COMMON;
    lock_run(compare_in_arena, &c);
    return c.search;
}

struct failure {
    const char *file, *unfound;
    bool half_loaded;
};

static void look_for_remains(void *context)
{
    struct failure *f = context;
    bool listed = false, needed = !f->unfound, supplied = false;

    for (const struct link_map *map = live_program(); map; map = map->l_next)
        listed |= streq(map->l_name, f->file) || streq(path_base(map->l_name), f->file);
    for (const struct link_map *map = live_program(); listed && f->unfound && map;
         map = map->l_next) {
        needed |= elf_loaded_has(map->l_addr, map->l_ld, DT_NEEDED, f->unfound);
        supplied |= streq(path_base(map->l_name), f->unfound) ||
                    elf_loaded_has(map->l_addr, map->l_ld, DT_SONAME, f->unfound);
    }
    f->half_loaded = listed && needed && !supplied;
}

bool live_is_half_loaded(const char *file, const char *unfound)
{
    struct failure failure = {file, unfound, false};

    lock_run(look_for_remains, &failure);
    return failure.half_loaded;
}

/*
 * /proc/self/exe has its links resolved, which loses a virtual environment. The names by which the
 * program was started keep it, but count only if they still lead to the same file.
 */
static void add_invocation(struct arena *arena, const char *name, const char *real,
                           struct vec *programs)
{
    const char *start = environment_dir("PWD"), *path = name;

    if (!name || !strchr(name, '/'))
        return;
    if (*name != '/') {
        path = start ? path_join(arena, start, name) : NULL;
        if (!path || !real || !fs_same(arena, path, real)) {
            path = fs_absolute(arena, name);
            if (!real || *path != '/' || fs_open_to_all(arena, path_dir(arena, path)))
                return;
        }
    }
    if (!vec_has(programs, path) && (!real || (!streq(path, real) && fs_same(arena, path, real))))
        vec_push(arena, programs, path);
}

static struct vec find_programs(struct arena *arena)
{
    struct vec programs = history_programs(arena);

    if (programs.n)
        return programs;

    const char *real = fs_readlink(arena, "/proc/self/exe");

    add_invocation(arena, program_invocation_name, real, &programs); /* A script's interpreter. */
    add_invocation(arena, (const char *)getauxval(AT_EXECFN), real, &programs);
    if (real)
        vec_push(arena, &programs, real);
    history_keep_programs(&programs);
    return programs;
}

static const char *program_path(const struct vec *programs)
{
    return programs->n ? programs->at[programs->n - 1] : program_invocation_name;
}

const char *live_program_name(struct arena *arena)
{
    struct vec programs = find_programs(arena);

    return path_base(program_path(&programs));
}

static struct object *view(struct arena *arena, const struct link_map *map)
{
    struct object *object = arena_make(arena, struct object, .path = map->l_name,
                                       .elf = arena_new(arena, struct elf), .loaded = true);

    elf_view(object->elf, arena, map->l_addr, map->l_ld);
    return object;
}

/* glibc keeps a relative path as it was given, and the process may have moved since. */
static void anchor(struct machine *machine, struct object *object)
{
    const struct object *file = machine_object(machine, fs_absolute(machine->arena, object->path));

    if (file && file->status == ELF_OK && elf_is_source(file->elf, object->elf))
        object->path = file->path;
}

/* The shim's own search is the executable's RPATH, then LD_LIBRARY_PATH as it was at the start. */
static void find_dirs(struct machine *machine, struct process *process)
{
    struct arena *arena = machine->arena;
    struct object *program = process->loaded.at[0];
    struct vec shared = {0};

    loader_ask(arena, own_map(), &shared, &process->system_dirs);

    const struct vec *rpath =
        program->elf->rpath ? loader_own_dirs(machine, process, program) : NULL;
    struct vec variable = text_split(arena, secure_getenv("LD_LIBRARY_PATH"), ":;");

    vec_each(const char, dir, &shared) {
        bool in_rpath = rpath && vec_has(rpath, dir);

        if (in_rpath)
            vec_push(arena, &process->program_dirs, dir);
        if (!in_rpath || vec_has(&variable, dir))
            vec_push(arena, &process->variable_dirs, dir);
    }
}

/* Through RTLD_DEFAULT, the shim would come to depend on the object, which could then never go. */
static const void *find_global(const char *name, const char *version)
{
    return version ? dlvsym(live_program(), name, version) : next_dlsym()(live_program(), name);
}

static bool has_executable_stack(void)
{
    const Elf64_Phdr *segments = (const void *)getauxval(AT_PHDR);

    for (size_t i = getauxval(AT_PHNUM); i-- > 0;)
        if (segments[i].p_type == PT_GNU_STACK)
            return segments[i].p_flags & PF_X;
    return ELF_MACHINE == EM_X86_64;
}

void live_describe(struct machine *machine, struct link_map *caller, struct process *process,
                   struct request *request)
{
    struct arena *arena = machine->arena;
    struct vec unused = {0};

    *process = (struct process){.programs = find_programs(arena),
                                .executable_stack = has_executable_stack(),
                                .fully_known = true,
                                .find_global = find_global};
    for (const struct link_map *map = live_program(); map; map = map->l_next) {
        if (!map->l_ld)
            continue;

        struct object *object = view(arena, map);

        if (!map->l_prev) {
            object->path = program_path(&process->programs);
            object->elf->executable = true;
            process->executable = object;
        }
        if (map == caller)
            request->caller = object;
        if (map == caller && *object->path != '/')
            anchor(machine, object);
        object->rescued = object->elf->soname && history_is_rescued(object->elf->soname) &&
                          !loader_loaded(process, object->elf->soname, false);
        vec_push(arena, &process->loaded, object);
    }
    loader_ask(arena, caller, &request->dirs, &unused);
    find_dirs(machine, process);
}
