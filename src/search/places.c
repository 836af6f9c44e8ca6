#include "search/places.h"

#include <stdlib.h>

#include "base/text.h"
#include "search/environment.h"
#include "search/ldcache.h"
#include "search/loader.h"

enum {
    TRUSTED = 1,
    EQUALS = 2,
    VIRTUAL = 4, /* a virtual environment */
};

struct lister {
    struct machine *machine;
    const struct snapshot *snapshot;
    const struct query *query;
    struct vec places, roots;
};

/* A relative path would search the working directory. */
static void add(struct lister *l, const struct vec *roots, const struct vec *below, unsigned flags)
{
    bool as_near = false;

    vec_each(const char, root, roots) {
        if (!root || *root != '/' || !vec_add(l->machine->arena, &l->roots, root))
            continue;

        struct place *place = arena_new(l->machine->arena, struct place);

        *place = (struct place){root, below, flags & TRUSTED, as_near};
        vec_push(l->machine->arena, &l->places, place);
        as_near = flags & EQUALS;
    }
}

static void add_one(struct lister *l, const char *root, const struct vec *below, unsigned flags)
{
    add(l, &(struct vec){(void **)&root, 1, 1}, below, flags);
}

static const struct vec *data(struct lister *l, const char *name)
{
    return machine_places(l->machine, name);
}

static struct vec expanded(struct lister *l, const struct vec *patterns)
{
    struct vec paths = {0};

    vec_each(const char, pattern, patterns)
        fs_glob(&l->machine->fs, "/", pattern, &paths);
    return paths;
}

static bool wants_driver(const struct lister *l)
{
    return l->query->name->library && l->query->name->library->driver;
}

static void list_search(struct lister *l)
{
    vec_each(const char, pattern, config_list(&machine_config(l->machine)->settings, KEY_SEARCH)) {
        struct vec dirs = {0};

        /* A directory's name may itself hold a bracket. */
        if (strchr(pattern, '[') && fs_exists(l->machine->arena, pattern))
            vec_push(l->machine->arena, &dirs, pattern);
        fs_glob(&l->machine->fs, "/", pattern, &dirs);
        add(l, &dirs, NULL, TRUSTED | EQUALS);
    }
}

static void add_sites(struct lister *l, const char *prefix, const char *python,
                      const struct vec *below, unsigned flags)
{
    struct vec sites = {0};

    if (prefix && (python || machine_has(l->machine, prefix)))
        environment_sites(l->machine, prefix, python, flags & VIRTUAL, &sites);
    add(l, &sites, below, flags);
}

static void list_interpreter(struct lister *l, const struct vec *below)
{
    struct arena *arena = l->machine->arena;
    const struct vec *programs = &l->snapshot->programs;
    struct python python = environment_python(l->machine, l->snapshot);
    const char *name = environment_python_name(l->snapshot), *home = environment_dir("HOME");

    if (python.settings)
        add_sites(l, python.prefix, name, below, TRUSTED | VIRTUAL);
    if (!python.interpreter || !environment_is_open(&python))
        return;
    if (home)
        add_sites(l, path_join(arena, home, ".local"), name, below, 0);

    const char *base = environment_prefix_of(arena, programs->at[programs->n - 1]);

    add_sites(l, base, name, below, environment_is_shared(arena, base) ? 0 : TRUSTED);
}

static const struct vec *wheel_dirs(struct lister *l)
{
    struct vec *below = arena_new(l->machine->arena, struct vec);

    if (l->query->name->library)
        vec_extend(l->machine->arena, below, &l->query->name->library->wheel_dirs);
    vec_extend(l->machine->arena, below, data(l, "wheel"));
    return below;
}

static void list_python(struct lister *l, const struct vec *below)
{
    struct arena *arena = l->machine->arena;
    struct vec path = text_split(arena, secure_getenv("PYTHONPATH"), ":");

    if (l->query->needer)
        add_one(l, environment_site_of(arena, l->query->needer->path), below, TRUSTED);
    add(l, &path, below, TRUSTED);
    list_interpreter(l, below);
}

static void list_other_python(struct lister *l, const struct vec *below)
{
    /* An embedded interpreter, or a changed sys.path, shows only in the modules that are loaded. */
    vec_each(const struct object, object, &l->snapshot->loaded)
        add_one(l, environment_site_of(l->machine->arena, object->path), below, TRUSTED);
    add_sites(l, environment_dir("VIRTUAL_ENV"), NULL, below, TRUSTED | VIRTUAL);
    add_sites(l, environment_user_prefix(l->machine), NULL, below, 0);
}

static void list_loader(struct lister *l)
{
    struct arena *arena = l->machine->arena;
    struct vec cached = {0};

    add(l, l->query->needer_dirs, NULL, TRUSTED);
    ldcache_list(arena, loader_cache(l->machine), l->query->name->stem, &cached);
    for (size_t i = 0; i < cached.n; i++)
        cached.at[i] = path_dir(arena, cached.at[i]);
    add(l, &cached, NULL, TRUSTED | EQUALS);
    add(l, loader_unindexed_dirs(l->machine, l->snapshot), NULL, TRUSTED);
}

static void list_known(struct lister *l)
{
    struct vec roots = expanded(l, data(l, wants_driver(l) ? "driver" : "toolkit"));
    struct vec others = expanded(l, data(l, "directory"));

    add(l, &roots, wants_driver(l) ? NULL : data(l, "libdir"), wants_driver(l) ? 0 : EQUALS);
    add(l, &others, NULL, EQUALS);
}

struct vec places_list(struct machine *machine, const struct snapshot *snapshot,
                       const struct query *query, enum tier tier)
{
    struct lister l = {.machine = machine, .snapshot = snapshot, .query = query};
    struct vec roots;

    switch (tier) {
    case TIER_GIVEN:
        add(&l, &query->given, NULL, 0);
        break;
    case TIER_SEARCH:
        list_search(&l);
        break;
    case TIER_CALLER:
        if (query->needer)
            add_one(&l, path_dir(machine->arena, query->needer->path), NULL, 0);
        break;
    case TIER_PYTHON:
    case TIER_OTHER_PYTHON:
        if (!wants_driver(&l))
            (tier == TIER_PYTHON ? list_python : list_other_python)(&l, wheel_dirs(&l));
        break;
    case TIER_CONDA:
        roots = environment_condas(machine, snapshot, query->needer);
        add(&l, &roots, data(&l, "libdir"), TRUSTED);
        break;
    case TIER_LOADER:
        list_loader(&l);
        break;
    case TIER_VARIABLE:
        roots = *data(&l, "variable");
        vec_each(const char, variable, &roots)
            add_one(&l, environment_dir(variable), data(&l, "libdir"), TRUSTED);
        break;
    case TIER_KNOWN:
        list_known(&l);
        break;
    case TIER_COMPAT:
        roots = wants_driver(&l) ? expanded(&l, data(&l, "compat")) : (struct vec){0};
        add(&l, &roots, NULL, EQUALS);
        break;
    case TIER_COUNT:
        break;
    }
    return l.places;
}

struct vec places_dirs(struct machine *machine, const struct place *place)
{
    struct vec dirs = {0};

    if (!place->below)
        vec_push(machine->arena, &dirs, place->root);
    else if (machine_has(machine, place->root))
        vec_each(const char, pattern, place->below)
            fs_glob(&machine->fs, place->root, pattern, &dirs);
    return dirs;
}

const char *places_tier_name(enum tier tier)
{
    static const char names[TIER_COUNT][24] = {
        [TIER_GIVEN] = "beside its siblings", [TIER_SEARCH] = "search setting",
        [TIER_CALLER] = "beside the caller",  [TIER_PYTHON] = "Python environment",
        [TIER_OTHER_PYTHON] = "other wheels", [TIER_CONDA] = "conda environment",
        [TIER_LOADER] = "loader's path",      [TIER_VARIABLE] = "named by variable",
        [TIER_KNOWN] = "well-known place",    [TIER_COMPAT] = "compat driver",
    };

    return names[tier];
}
