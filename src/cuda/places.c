#include "cuda/installed.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    TRUSTED = 1,
    EQUALS = 2,
    EXACT_NAME_ONLY = 4,
};

struct lister {
    struct machine *machine;
    struct arena *arena;
    const struct process *process;
    const struct query *query;
    struct vec places, roots;
};

/* A relative path would search the working directory. */
static void add(struct lister *l, const struct vec *roots, const struct vec *below, unsigned flags)
{
    bool as_near = false;

    vec_each(const char, root, roots) {
        if (!root || *root != '/' || !vec_add(l->arena, &l->roots, root))
            continue;
        vec_push(l->arena, &l->places,
                 arena_make(l->arena, struct place, root, below, flags & TRUSTED, as_near,
                            flags & EXACT_NAME_ONLY));
        as_near = flags & EQUALS;
    }
}

static void add_one(struct lister *l, const char *root, const struct vec *below, unsigned flags)
{
    add(l, &(struct vec){(void **)&root, 1, 1}, below, flags);
}

static const struct vec *joined(struct arena *arena, const char *a, const char *b)
{
    struct vec *both = arena_new(arena, struct vec);

    vec_add_list(arena, both, a);
    vec_add_list(arena, both, b);
    return both;
}

static const struct vec *toolkit_dirs(struct arena *arena)
{
    return joined(arena, places_libdir, "");
}

static struct vec expanded(struct lister *l, const char *patterns)
{
    struct vec paths = {0};

    list_each(pattern, patterns)
        fs_glob(&l->machine->fs, "/", pattern, &paths);
    return paths;
}

static bool wants_driver(const struct lister *l)
{
    return l->query->name->library && l->query->name->library->driver;
}

static void list_setting(struct lister *l, enum config_key key)
{
    vec_each(const char, pattern, config_list(&machine_config(l->machine)->settings, key)) {
        struct vec dirs = {0};

        /* A directory's name may itself hold a bracket. */
        if (strchr(pattern, '[') && fs_exists(l->arena, pattern))
            vec_push(l->arena, &dirs, pattern);
        fs_glob(&l->machine->fs, "/", pattern, &dirs);
        add(l, &dirs, NULL, TRUSTED | EQUALS);
    }
}

const struct vec *places_in_wheels(struct arena *arena, const struct library *library)
{
    return joined(arena, library ? table_text(library->wheel_dirs) : "", places_wheel);
}

static const struct vec *wheel_dirs(struct lister *l)
{
    return places_in_wheels(l->arena, l->query->name->library);
}

static void add_sites(struct lister *l, const struct vec *sites, const struct vec *below)
{
    vec_each(const struct site, site, sites)
        add_one(l, site->path, below, site->trusted ? TRUSTED : 0);
}

static void add_prefix(struct lister *l, const char *prefix, bool virtual, const struct vec *below,
                       unsigned flags)
{
    struct vec dirs = {0};

    if (prefix && machine_has(l->machine, prefix))
        environment_site_dirs(l->machine, prefix, NULL, virtual, &dirs);
    add(l, &dirs, below, flags);
}

/* What can be listed without reading a directory. */
static void list_python(struct lister *l)
{
    const struct vec *below = wheel_dirs(l);
    struct vec sites;

    if (l->query->caller)
        add_one(l, environment_site_of(l->arena, l->query->caller), below, TRUSTED);
    if (l->process->python_path.n) {
        sites = environment_path(l->machine, l->process);
    } else {
        struct python python = environment_python(l->machine, &l->process->programs);

        sites = environment_sites(l->machine, &python);
    }
    add_sites(l, &sites, below);
}

static void add_other_python(struct lister *l)
{
    const struct vec *below = wheel_dirs(l);
    struct vec parent = vec_of(l->arena, environment_dir("CUDASHIM_PYTHON"));
    struct vec sites = environment_path(l->machine, l->process);
    struct python python = environment_python(l->machine, &l->process->programs);
    struct vec possible = environment_sites(l->machine, &python);
    struct vec inherited =
        parent.n ? environment_path(l->machine, &(struct process){.programs = parent}) : parent;

    add_sites(l, &sites, below);
    /* sys.path lacks a site, such as the user's, that did not exist when Python started. */
    add_sites(l, &possible, below);
    /* An embedded interpreter, or a changed sys.path, shows in the modules that are loaded. */
    vec_each(const struct object, object, &l->process->loaded)
        add_one(l, environment_site_of(l->arena, object->path), below, TRUSTED);
    add_sites(l, &inherited, below);
    add_prefix(l, environment_dir("VIRTUAL_ENV"), true, below, TRUSTED);
}

/* sudo may keep another user's HOME. */
static void add_store(struct lister *l, const char *store, const struct vec *below)
{
    const char *wheels = store ? path_join(l->arena, store, STORE_WHEELS) : NULL;
    struct vec dirs = {0};
    struct stat status;

    if (wheels && fs_stat(l->arena, wheels, &status) &&
        (status.st_uid == 0 || status.st_uid == geteuid()))
        fs_glob(&l->machine->fs, wheels, "*", &dirs);
    add(l, &dirs, below, EQUALS);
}

/* The stores of the sites that are searched for wheels, and of the conda environments. */
static void list_own_stores(struct lister *l)
{
    const struct vec *below = wheel_dirs(l);
    struct vec condas = environment_condas(l->machine, l->process, l->query->caller);

    list_python(l);
    add_other_python(l);
    vec_each(const char, prefix, &condas)
        add_prefix(l, prefix, true, below, TRUSTED);

    struct vec sites = l->places;

    l->places = (struct vec){0};
    vec_each(const struct place, site, &sites) {
        struct vec dirs = {0};

        fs_glob(&l->machine->fs, site->root, ENVIRONMENT_STORE "/" STORE_WHEELS "/*", &dirs);
        add(l, &dirs, below, EQUALS | (site->trusted ? TRUSTED : 0));
    }
}

static void list_shared_stores(struct lister *l)
{
    const struct vec *below = wheel_dirs(l);
    const char *home = environment_home_store(l->machine);

    add_store(l, home, below);
    add_prefix(l, home, false, below, 0); /* Where pip's --prefix puts them. */
    add_store(l, places_store, below);
}

/* The directories that the cache has for a library. */
static struct vec cached_dirs(struct lister *l, const char *stem)
{
    struct vec cached = {0};

    ldcache_list(l->arena, loader_cache(l->machine), text_format(l->arena, "%s.so", stem), &cached);
    for (size_t i = 0; i < cached.n; i++)
        cached.at[i] = path_dir(l->arena, cached.at[i]);
    return cached;
}

static void list_loader(struct lister *l)
{
    struct vec cached = cached_dirs(l, l->query->name->stem);

    add(l, l->query->caller_dirs ? l->query->caller_dirs : &l->process->variable_dirs, NULL,
        TRUSTED);
    add(l, &l->process->passing_dirs, NULL, TRUSTED);
    add(l, &cached, NULL, TRUSTED | EQUALS);
    add(l, loader_unindexed_dirs(l->machine, l->process), NULL, TRUSTED);
}

static void list_variables(struct lister *l)
{
    const struct vec *below = joined(l->arena, places_libdir, places_archive);
    const struct vec *variables = joined(l->arena, places_selected, places_variable);

    vec_each(const char, variable, variables)
        add_one(l, environment_dir(variable), below, TRUSTED);
}

static bool is_system_dir(struct lister *l, const char *dir)
{
    return vec_has(&l->process->system_dirs, dir);
}

static void list_loaded(struct lister *l)
{
    struct vec others = {0};

    vec_each(struct object, object, &l->process->loaded) {
        const char *dir = path_dir(l->arena, object->path);

        if (is_system_dir(l, dir) || text_after(dir, "/proc/"))
            continue;
        if (object_name(l->machine, object)->library)
            add_one(l, dir, NULL, 0);
        else
            vec_push(l->arena, &others, dir);
    }
    add(l, &others, NULL, EXACT_NAME_ONLY);
}

static void add_toolkit_of(struct lister *l, const char *file)
{
    const char *real = fs_follow(l->arena, file), *root = environment_prefix_of(l->arena, real);

    if (!is_system_dir(l, path_dir(l->arena, real)) && !streq(root, "/usr") && !streq(root, "/"))
        add_one(l, root, toolkit_dirs(l->arena), 0);
}

/* NVVM and CUPTI lie in a toolkit's other directories, which are rarely on the loader's path. */
static void list_toolkits(struct lister *l)
{
    const struct library *runtime = catalog_runtime();
    const char *pattern = text_format(l->arena, "%s.so*", runtime->stem);
    struct vec files = {0}, path = text_split(l->arena, secure_getenv("PATH"), ":");

    vec_each(struct object, object, &l->process->loaded)
        if (object_name(l->machine, object)->library == runtime)
            vec_push(l->arena, &files, object_real_path(object));
    vec_each(const char, dir, &l->process->variable_dirs)
        fs_glob(&l->machine->fs, dir, pattern, &files);
    ldcache_list(l->arena, loader_cache(l->machine), runtime->stem, &files);
    vec_each(const char, file, &files)
        add_toolkit_of(l, file);
    vec_each(const char, dir, &path)
        list_each(compiler, places_compiler)
            if (*dir == '/' && machine_has(l->machine, path_join(l->arena, dir, compiler)))
                add_toolkit_of(l, path_join(l->arena, dir, compiler));
}

static void list_known(struct lister *l)
{
    struct vec roots = expanded(l, wants_driver(l) ? places_driver : places_toolkit);
    struct vec others = expanded(l, places_directory);

    if (wants_driver(l))
        add(l, &roots, NULL, 0);
    else
        add(l, &roots, toolkit_dirs(l->arena), EQUALS);
    add(l, &others, NULL, EQUALS);
}

struct vec places_list(struct machine *machine, const struct process *process,
                       const struct query *query, enum tier tier)
{
    static const unsigned without_driver = TIERS_WHEELS | TIERS_STORES | 1U << TIER_TOOLKIT;
    struct lister l = {machine, machine->arena, process, query, {0}, {0}};
    unsigned skipped =
        query->skipped_tiers | (wants_driver(&l) ? without_driver : 1U << TIER_COMPAT);
    struct vec roots;

    switch (skipped & 1U << tier ? TIER_COUNT : tier) {
    case TIER_GIVEN:
        add(&l, &query->given, NULL, 0);
        break;
    case TIER_SEARCH:
        list_setting(&l, KEY_SEARCH);
        break;
    case TIER_CALLER:
        if (query->caller)
            add_one(&l, path_dir(machine->arena, query->caller), NULL, 0);
        break;
    case TIER_PYTHON:
        list_python(&l);
        break;
    case TIER_OTHER_PYTHON:
        /* The first tier's places are not tried again. */
        list_python(&l);
        l.places.n = 0;
        add_other_python(&l);
        break;
    case TIER_CONDA:
        roots = environment_condas(machine, process, query->caller);
        add(&l, &roots, toolkit_dirs(l.arena), TRUSTED);
        break;
    case TIER_OWN_STORE:
        list_own_stores(&l);
        break;
    case TIER_SHARED_STORE:
        list_shared_stores(&l);
        break;
    case TIER_LOADER:
        list_loader(&l);
        break;
    case TIER_VARIABLE:
        list_variables(&l);
        break;
    case TIER_LOADED:
        list_loaded(&l);
        break;
    case TIER_TOOLKIT:
        list_toolkits(&l);
        break;
    case TIER_FALLBACK:
        list_setting(&l, KEY_FALLBACK);
        break;
    case TIER_KNOWN:
        list_known(&l);
        break;
    case TIER_COMPAT:
        roots = expanded(&l, places_compat);
        add(&l, &roots, NULL, EQUALS);
        break;
    case TIER_COUNT:
        break;
    }
    return l.places;
}

struct vec places_dirs(struct machine *machine, const struct place *place)
{
    struct arena *arena = machine->arena;
    struct vec dirs = {0};

    if (!place->below)
        return vec_of(arena, place->root);
    if (!machine_has(machine, place->root))
        return dirs;
    vec_each(const char, pattern, place->below) {
        /* Most patterns share their first directory, and most roots lack it. */
        size_t first = strcspn(pattern, "/*?[");

        if (pattern[first] != '/' ||
            machine_has(machine, path_join(arena, place->root, text_slice(arena, pattern, first))))
            fs_glob(&machine->fs, place->root, pattern, &dirs);
    }
    return dirs;
}

struct vec places_of_selected_toolkit(struct machine *machine)
{
    const char *root = environment_toolkit();

    if (!root)
        return (struct vec){0};
    return places_dirs(machine,
                       &(struct place){.root = root, .below = toolkit_dirs(machine->arena)});
}

const char *places_tier_name(enum tier tier)
{
    static const char names[TIER_COUNT][24] = {
        [TIER_GIVEN] = "beside its siblings",      [TIER_SEARCH] = "search setting",
        [TIER_CALLER] = "beside the caller",       [TIER_PYTHON] = "Python environment",
        [TIER_OTHER_PYTHON] = "other wheels",      [TIER_CONDA] = "conda environment",
        [TIER_OWN_STORE] = "environment's store",  [TIER_SHARED_STORE] = "cudashim's store",
        [TIER_LOADER] = "loader's path",           [TIER_VARIABLE] = "named by variable",
        [TIER_LOADED] = "beside a loaded library", [TIER_TOOLKIT] = "toolkit in use",
        [TIER_FALLBACK] = "fallback setting",      [TIER_KNOWN] = "well-known place",
        [TIER_COMPAT] = "compat driver",
    };

    return names[tier];
}
