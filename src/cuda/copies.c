#include "cuda/installed.h"

#include "elf/alias.h"

bool copies_wanted(struct machine *machine, const struct query *query, struct object *object)
{
    const struct libname *name = object_name(machine, object);

    if (query->any_version)
        return streq(name->stem, query->name->stem);
    return streq(name->soname, query->name->soname) &&
           (!catalog_is_file_name(query->name) ||
            streq(path_base(object->path), query->name->full));
}

/* Whether the file's name leaves it possible. libcudart.so.11.8.89 has the soname .so.11.0. */
static bool worth_opening(struct copies *c, const char *file)
{
    const struct libname *wanted = c->query.name;
    const char *rest = text_after(file, wanted->stem);

    if (!rest || (*rest && *rest != '.' && *rest != '-'))
        return false;

    const struct libname *name = catalog_name(c->machine, file);

    return streq(name->stem, wanted->stem) &&
           (c->query.any_version || streq(name->soname, wanted->soname) ||
            !catalog_releases(c->machine, name).n);
}

/* Installers hard-link one file into many environments, where it has different neighbours. */
static bool same_copy(struct arena *arena, const struct object *a, const struct object *b)
{
    return a->elf == b->elf &&
           (fs_same(arena, path_dir(arena, a->path), path_dir(arena, b->path)) ||
            fs_same(arena, path_dir(arena, fs_follow(arena, a->path)),
                    path_dir(arena, fs_follow(arena, b->path))));
}

static void consider(struct copies *c, const struct place *place, const char *path)
{
    struct arena *arena = c->machine->arena;
    struct object *object = machine_object(c->machine, path);

    if (!object || alias_target(object->elf) || !copies_wanted(c->machine, &c->query, object))
        return;
    vec_each(const struct object, seen, &c->seen)
        if (same_copy(arena, seen, object))
            return;

    struct copy *copy = arena_new(arena, struct copy);

    *copy =
        (struct copy){object, object_name(c->machine, object), c->next_tier - 1, !place->trusted};
    vec_push(arena, &c->seen, object);
    vec_push(arena, &c->ready, copy);
}

static void gather(struct copies *c, const struct place *place, const char *dir)
{
    struct arena *arena = c->machine->arena;
    const struct vec *entries = fs_list(&c->machine->fs, dir);
    struct vec files = {0}, sonames = {0}, others = {0};
    char first = *c->query.name->stem;

    vec_each(const struct dirent64, entry, entries)
        if (*entry->d_name == first && worth_opening(c, entry->d_name))
            vec_push(arena, &files, entry->d_name);
    vec_sort(&files);
    /* Of a file's names, the soname is the one to load it by and to show. */
    vec_each(const char, file, &files) {
        const struct libname *name = catalog_name(c->machine, file);

        vec_push(arena, *name->version && !catalog_is_file_name(name) ? &sonames : &others, file);
    }
    vec_extend(arena, &sonames, &others);
    vec_each(const char, file, &sonames)
        consider(c, place, path_join(arena, dir, file));
}

static void visit(struct copies *c, const struct place *place)
{
    struct vec dirs = places_dirs(c->machine, place);

    vec_each(const char, dir, &dirs) {
        if (c->guessed || place->exact_name_only)
            consider(c, place, path_join(c->machine->arena, dir, c->query.name->full));
        else
            gather(c, place, dir);
    }
}

static bool is_selected(const struct copy *copy)
{
    const char *root = environment_toolkit();

    return root && path_below(copy->object->path, root);
}

static bool better(struct copies *c, unsigned cuda_major, const struct copy *a,
                   const struct copy *b)
{
    struct machine *machine = c->machine;
    int majors = version_compare(a->name->version, b->name->version);

    if (cuda_major) {
        bool fits = provenance_cuda_major(machine, a->object) == cuda_major;

        if (fits != (provenance_cuda_major(machine, b->object) == cuda_major))
            return fits;
    }
    if (!streq(a->name->soname, b->name->soname))
        return c->query.lowest_major ? majors < 0 : majors > 0;
    if (is_selected(a) != is_selected(b))
        return is_selected(a);
    return version_compare(provenance_version(machine, a->object),
                           provenance_version(machine, b->object)) > 0;
}

/* By insertion, which keeps equals in the order of their places. */
void copies_prefer(struct copies *copies, unsigned cuda_major)
{
    void **at = copies->ready.at;

    for (size_t i = 1; i < copies->ready.n; i++) {
        void *copy = at[i];
        size_t j = i;

        for (; j > 0 && better(copies, cuda_major, copy, at[j - 1]); j--)
            at[j] = at[j - 1];
        at[j] = copy;
    }
}

/* Fills `ready` from the next place and those as near; returns false when none is left. */
static bool advance(struct copies *c)
{
    while (c->next_place == c->places.n) {
        if (c->next_tier == TIER_COUNT)
            return false;
        c->places = places_list(c->machine, c->process, &c->query, c->next_tier++);
        c->next_place = 0;
    }

    size_t next = c->next_place;

    /* A wheel nearly always has the file under its soname, which spares reading its directories. */
    c->guessed = !c->guessed && !c->query.any_version && c->next_tier - 1 == TIER_PYTHON;
    c->ready.n = c->next_ready = 0;
    do
        visit(c, c->places.at[next++]);
    while (next < c->places.n && ((struct place *)c->places.at[next])->as_near);
    if (!c->guessed)
        c->next_place = next;
    copies_prefer(c, 0);
    return true;
}

/* Decides `exposed`. That stats every directory up to the root, so it is done only when needed. */
static void check_exposure(struct copies *c, struct copy *copy)
{
    struct arena *arena = c->machine->arena;
    const char *path = copy->object->path, *real = fs_follow(arena, path);

    copy->exposed = fs_open_to_all(arena, path) || (real != path && fs_open_to_all(arena, real));
    /* A trusted place further on may hold the same file. */
    for (size_t i = 0; copy->exposed && i < c->seen.n; i++)
        if (c->seen.at[i] == copy->object)
            c->seen.at[i] = c->seen.at[--c->seen.n];
}

/* Returns false if no copy is left. */
static bool fill(struct copies *copies)
{
    while (copies->next_ready == copies->ready.n)
        if (!advance(copies))
            return false;
    return true;
}

bool copies_at_choice(struct copies *copies)
{
    return fill(copies) && copies->next_ready == 0 && copies->ready.n > 1;
}

const struct copy *copies_next(struct copies *copies)
{
    if (!fill(copies))
        return NULL;

    struct copy *copy = copies->ready.at[copies->next_ready++];

    if (copy->exposed)
        check_exposure(copies, copy);
    return copy;
}
