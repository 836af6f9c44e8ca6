#include "plan/plan.h"

struct builder {
    const struct situation *s;
    const struct vec *remaps;
    struct closure *closure;
    const char *forgotten_dir; /* one that exists, but that glibc remembers as missing */
    struct vec too_old;        /* names for which the executable's own copy will not do */
};

static void set_dirs(const struct situation *s, struct node *node)
{
    const struct vec *above = node->via->from ? &node->via->from->inherited : &(struct vec){0};

    node->dirs = loader_dirs_for(s->machine, s->process, node->object, above);
    if (node->object->elf->rpath)
        vec_extend(s->arena, &node->inherited, node->object->own_dirs);
    vec_extend(s->arena, &node->inherited, above);
}

static struct node *node_for(struct builder *b, struct object *object, const struct edge *via)
{
    vec_each(struct node, node, &b->closure->nodes)
        if (node->object->elf == object->elf)
            return node;

    struct node *node = arena_make(b->s->arena, struct node, .object = object, .via = via,
                                   .depth = via->from ? via->from->depth + 1 : 0);

    vec_push(b->s->arena, &b->closure->nodes, node);
    return node;
}

/* A remap's target is loaded first, and then answers to its own soname as well. */
static struct object *supplied(struct builder *b, struct edge *edge)
{
    vec_each(struct remap, remap, b->remaps) {
        if (streq(remap->name, edge->name)) {
            edge->remap = remap;
            return remap->target;
        }
    }
    vec_each(struct remap, remap, b->remaps)
        if (object_has_soname(remap->target, edge->name))
            return remap->target;
    return NULL;
}

static bool is_unfound(const struct request *request, const char *name)
{
    return request->unfound && streq(name, request->unfound);
}

/*
 * If glibc has just failed on a file that looks reachable, it has cached that directory as missing.
 * Treat everything in that directory as unreachable.
 */
static struct object *search(struct builder *b, const struct edge *edge)
{
    struct object *object = edge_search(b->s, edge);

    if (!object || !b->s->request->unfound || strchr(edge->name, '/'))
        return object;

    const char *dir = path_dir(b->s->arena, object->path);

    if (is_unfound(b->s->request, edge->name) &&
        !loader_obstacle(b->s->machine, b->s->process, object, false))
        b->forgotten_dir = dir;
    return b->forgotten_dir && streq(b->forgotten_dir, dir) ? NULL : object;
}

/*
 * An object with a RUNPATH does not search the executable's RPATH. NVIDIA's wheels would so bring
 * the system's libstdc++ into a conda environment, whose own modules need a newer one. A rescue
 * therefore takes the executable's copy of any other library than CUDA's, unless one is shipped.
 */
static struct object *executables_copy(struct builder *b, const struct edge *edge,
                                       const struct object *usual)
{
    const struct situation *s = b->s;
    struct object *executable = s->process->executable;
    const char *dir = path_dir(s->arena, usual->path);

    if (!b->remaps->n || !edge->from || !executable || s->request->starts ||
        !loader_own_dirs(s->machine, s->process, executable)->n ||
        catalog_name(s->machine, edge->name)->library || vec_has(&b->too_old, edge->name) ||
        vec_has(edge->from->object->own_dirs, dir) || vec_has(&edge->from->inherited, dir))
        return NULL;

    struct vec dirs = loader_dirs_for(s->machine, s->process, executable, NULL);
    struct object *own = loader_loadable(s->machine, s->process, &dirs, edge->name);

    return own && own->elf != usual->elf && object_has_soname(own, edge->name) ? own : NULL;
}

/* Whether some object imports what only the usual copy has. If so, notes that name. */
static bool finds_copy_too_old(struct builder *b)
{
    vec_each(const struct edge, edge, &b->closure->edges) {
        const struct object *usual = edge->to && edge->from ? edge->to->via->usual : NULL;

        if (!usual)
            continue;
        vec_each(const struct elf_symbol, import,
                 object_imports(b->s->machine, edge->from->object)) {
            const char *version = import->version ? import->version->name : NULL;

            if (elf_find(usual->elf, import->name, version) &&
                !elf_find(edge->to->object->elf, import->name, version))
                return vec_add(b->s->arena, &b->too_old, edge->to->via->name);
        }
    }
    return false;
}

static struct object *resolve(struct builder *b, struct edge *edge)
{
    const struct process *process = b->s->process;
    const struct request *request = b->s->request;
    const struct edge *earlier = map_get(&b->closure->resolved, edge->name);
    struct object *object = supplied(b, edge);
    bool unfound = is_unfound(request, edge->name);
    bool failed = unfound || (!edge->from && request->attempt == ATTEMPT_FAILED);

    if (object && edge->from && unfound)
        search(b, edge); /* To learn of a forgotten directory. */
    if (object)
        return object;
    if (earlier) {
        edge->assumed = earlier->assumed;
        return earlier->to->object;
    }
    object = loader_loaded(process, edge->name, !failed);
    /* Do not repeat the search that glibc has just made in vain. */
    if (object || (!edge->from && unfound))
        return object;
    object = search(b, edge);

    struct object *own = object ? executables_copy(b, edge, object) : NULL;

    if (own) {
        edge->usual = object;
        return own;
    }
    vec_each(const struct map, assumed, &process->assumed) {
        const char *path = object ? NULL : map_get(assumed, edge->name);

        if (path)
            edge->assumed = (object = machine_object(b->s->machine, path)) != NULL;
    }
    return object;
}

static void remember(struct builder *b, const char *name, struct edge *edge)
{
    void **slot = map_slot(b->s->arena, &b->closure->resolved, name);

    if (!*slot)
        *slot = edge;
}

static struct edge *add_edge(struct builder *b, struct node *from, const char *name)
{
    struct arena *arena = b->s->arena;
    struct edge *edge = arena_new(arena, struct edge);

    *edge = (struct edge){.from = from, .name = name};
    vec_push(arena, &b->closure->edges, edge);
    if (from)
        vec_push(arena, &from->edges, edge);

    struct object *object = resolve(b, edge);

    if (object && loader_obstacle(b->s->machine, b->s->process, object, b->s->request->starts) &&
        (from || !b->s->request->starts)) {
        edge->unloadable = object;
    } else if (object) {
        edge->to = node_for(b, object, edge);
        edge->to->supplied |= edge->remap || (from && from->supplied);
        remember(b, name, edge);
        if (object->elf->soname)
            remember(b, object->elf->soname, edge);
    }
    return edge;
}

/*
 * NVRTC's builtins have the minor in their soname, so that is read from a file beside it, or else
 * from its strings.
 */
static const char *part_name(struct builder *b, struct object *object, const char *stem)
{
    struct machine *machine = b->s->machine;
    const char *major =
        text_format(machine->arena, "%u", version_major(object_name(machine, object)->version));
    const struct libname *best = catalog_compose(machine, stem, major);
    struct vec releases = catalog_releases(machine, best), paths = {0};

    if (releases.n)
        return best->full;
    fs_glob(&machine->fs, path_dir(machine->arena, fs_follow(machine->arena, object->path)),
            text_format(machine->arena, "%s.*", best->full), &paths);
    vec_each(const char, path, &paths) {
        struct object *part = machine_object(machine, path);

        if (!part || part->status != ELF_OK)
            continue;
        best = object_name(machine, part);
        if (paths.n > 1 && version_extends(provenance_version(machine, object), best->version))
            break;
    }
    if (!paths.n) {
        const struct vec *names = &mentions_of(machine, object)->names;

        vec_each(const char, name, names)
            if (text_after(name, best->full))
                return name;
    }
    return best->full;
}

/* A wheel that bundles a library may also bundle its parts, which one of its modules then links. */
static bool has_hashed_copy(struct machine *machine, const struct object *whole, const char *stem)
{
    struct vec paths = {0};

    fs_glob(&machine->fs, path_dir(machine->arena, whole->path),
            text_format(machine->arena, "%s-*.so*", stem), &paths);
    vec_each(const char, path, &paths) {
        const struct libname *name = catalog_name(machine, path_base(path));

        if (name->hashed && streq(name->stem, stem))
            return true;
    }
    return false;
}

static void expand(struct builder *b, struct node *node)
{
    struct machine *machine = b->s->machine;

    set_dirs(b->s, node);
    vec_each(const char, name, &node->object->elf->needed)
        add_edge(b, node, name);
    /* Unless a rescue brings the library in, its parts are dealt with when it opens them. */
    if (!node->supplied && b->s->request->strictness != REPORT_EVERYTHING)
        return;

    const struct libname *whole = object_name(machine, node->object);

    if (!whole->library)
        return;

    struct vec parts = catalog_parts(machine, whole, whole->library->parts);
    struct vec extras = catalog_parts(machine, whole, whole->library->extras);

    vec_each(const char, stem, &parts)
        if (!whole->hashed || !has_hashed_copy(machine, node->object, stem))
            add_edge(b, node, part_name(b, node->object, stem))->part = true;
    if (b->s->request->strictness != REPORT_EVERYTHING)
        return;
    vec_each(const char, stem, &extras) {
        const char *name = part_name(b, node->object, stem);
        struct object *found = edge_search(b->s, &(struct edge){.from = node, .name = name});

        /* Only some releases open such a part. Their strings tell, but reading those is slow. */
        if (found && (!catalog_name(machine, name)->library->occasional ||
                      provenance_shared(machine, node->object, found) ||
                      mentions_text(machine, node->object, stem)))
            add_edge(b, node, name)->part = true;
    }
}

/* Marks and returns the nodes of `queue`, and those that they need. */
static struct vec reach(struct arena *arena, struct closure *closure, struct vec queue)
{
    vec_each(struct node, node, &closure->nodes)
        node->mark = 0;
    vec_each(struct node, node, &queue)
        node->mark = 1;
    vec_each(const struct node, node, &queue) {
        vec_each(const struct edge, edge, &node->edges) {
            if (edge->to && !edge->to->mark) {
                edge->to->mark = 1;
                vec_push(arena, &queue, edge->to);
            }
        }
    }
    return queue;
}

void closure_mark(struct arena *arena, struct closure *closure, struct node *top)
{
    struct vec queue = {0};

    vec_push(arena, &queue, top);
    reach(arena, closure, queue);
}

static void build(struct builder *b)
{
    const struct situation *s = b->s;
    struct closure *closure = b->closure = arena_new(s->arena, struct closure);
    struct vec targets = {0};

    closure->root = add_edge(b, NULL, s->request->name);
    vec_each(struct node, node, &closure->nodes) {
        if ((!node->object->loaded || s->request->attempt == ATTEMPT_LOADED) &&
            node->depth <= CLOSURE_MAX_DEPTH)
            expand(b, node);
        if (node->supplied)
            vec_push(s->arena, &targets, node);
    }
    /* A node may have been expanded before a supplied one turned out to need it. */
    targets = reach(s->arena, closure, targets);
    vec_each(struct node, node, &targets)
        node->supplied = true;
}

struct closure *closure_build(const struct situation *s, const struct vec *remaps)
{
    struct builder b = {s, remaps};

    do
        build(&b);
    while (finds_copy_too_old(&b));
    return b.closure;
}

void closure_keep(struct arena *arena, struct closure *closure, struct edge *edge)
{
    struct remap *remap = arena_make(arena, struct remap, .name = edge->name,
                                     .target = edge->to->object, .linked = edge->from != NULL);

    /* One alias serves them all, if the file has another soname. */
    vec_each(struct edge, other, &closure->edges)
        if (other == edge || (edge->from && other->from && !other->part && other->to == edge->to &&
                              streq(other->name, edge->name)))
            other->remap = remap;
}
