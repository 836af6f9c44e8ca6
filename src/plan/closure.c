#include "plan/closure.h"

#include "base/text.h"
#include "search/loader.h"
#include "search/package.h"

struct builder {
    struct machine *machine;
    const struct snapshot *snapshot;
    const struct vec *steps;
    struct closure *closure;
    const char *blind; /* a directory that glibc remembers as missing */
};

const struct vec *edge_dirs(const struct snapshot *snapshot, const struct edge *edge)
{
    return edge->from ? &edge->from->dirs : &snapshot->dirs.request;
}

struct object *edge_needer(const struct snapshot *snapshot, const struct edge *edge)
{
    return edge->from ? edge->from->object : snapshot->caller;
}

bool edge_joins_siblings(struct machine *machine, const struct edge *edge)
{
    return edge->from && catalog_related(catalog_name(&machine->catalog, edge->name),
                                         object_name(machine, edge->from->object));
}

struct object *edge_search(struct machine *machine, const struct snapshot *snapshot,
                           const struct edge *edge)
{
    const struct object *needer = edge_needer(snapshot, edge);

    if (strchr(edge->name, '/'))
        return machine_object(
            machine,
            fs_absolute(machine->arena, loader_expand(machine, snapshot, needer, edge->name)));
    return loader_find(machine, snapshot, edge_dirs(snapshot, edge),
                       !needer || !needer->elf->nodeflib, edge->name);
}

static void set_dirs(struct builder *b, struct node *node)
{
    struct arena *arena = b->machine->arena;
    const struct vec *above = node->via->from ? &node->via->from->inherited : &(struct vec){0};

    node->dirs = loader_dirs_for(b->machine, b->snapshot, node->object, above);
    if (node->object->elf->rpath)
        vec_extend(arena, &node->inherited, node->object->own_dirs);
    vec_extend(arena, &node->inherited, above);
}

static struct node *node_for(struct builder *b, struct object *object, const struct edge *via)
{
    vec_each(struct node, node, &b->closure->nodes)
        if (node->object->elf == object->elf)
            return node;

    struct node *node = arena_new(b->machine->arena, struct node);

    *node =
        (struct node){.object = object, .via = via, .depth = via->from ? via->from->depth + 1 : 0};
    vec_push(b->machine->arena, &b->closure->nodes, node);
    return node;
}

/* A step's target is loaded first, and then answers to its own soname as well. */
static struct object *supplied(struct builder *b, struct edge *edge)
{
    vec_each(struct step, step, b->steps) {
        if (streq(step->name, edge->name)) {
            edge->step = step;
            return step->target;
        }
    }
    vec_each(struct step, step, b->steps)
        if (step->target->elf->soname && streq(step->target->elf->soname, edge->name))
            return step->target;
    return NULL;
}

/* A real failure is trusted over a file that looks reachable, and so for its whole directory. */
static struct object *search(struct builder *b, const struct edge *edge)
{
    const char *unfound = b->snapshot->unfound;
    struct object *object = edge_search(b->machine, b->snapshot, edge);

    if (!object || !unfound || strchr(edge->name, '/'))
        return object;

    const char *dir = path_dir(b->machine->arena, object->path);

    if (streq(edge->name, unfound) && object->status == ELF_OK)
        b->blind = dir;
    return b->blind && streq(b->blind, dir) ? NULL : object;
}

static struct object *resolve(struct builder *b, struct edge *edge)
{
    const struct snapshot *snapshot = b->snapshot;
    const struct edge *earlier = map_get(&b->closure->resolved, edge->name);
    struct object *object = supplied(b, edge);

    if (object && edge->from && snapshot->unfound && streq(edge->name, snapshot->unfound))
        search(b, edge); /* To learn of a blind directory. */
    if (object || (object = loader_loaded(snapshot, edge->name)))
        return object;
    vec_each(struct object, preload, &snapshot->preloaded)
        if (preload->elf->soname && streq(preload->elf->soname, edge->name))
            return preload;
    if (earlier) {
        edge->assumed = earlier->assumed;
        return earlier->to->object;
    }
    /* Spares a search that glibc has just made. */
    if (!edge->from && snapshot->unfound && streq(edge->name, snapshot->unfound))
        return NULL;
    object = search(b, edge);

    const char *assumed =
        !object && snapshot->assumed ? map_get(snapshot->assumed, edge->name) : NULL;

    edge->assumed = assumed;
    return assumed ? machine_object(b->machine, assumed) : object;
}

static void remember(struct builder *b, const char *name, struct edge *edge)
{
    void **slot = map_slot(b->machine->arena, &b->closure->resolved, name);

    if (!*slot)
        *slot = edge;
}

static struct edge *add_edge(struct builder *b, struct node *from, const char *name)
{
    struct arena *arena = b->machine->arena;
    struct edge *edge = arena_new(arena, struct edge);

    *edge = (struct edge){.from = from, .name = name};
    vec_push(arena, &b->closure->edges, edge);
    if (from)
        vec_push(arena, &from->edges, edge);

    struct object *object = resolve(b, edge);

    /* Only the command starts from an executable. */
    if (object && (object->status != ELF_OK || (!object->loaded && object->elf->executable &&
                                                (from || b->snapshot->loaded.n)))) {
        edge->unloadable = object;
    } else if (object) {
        edge->to = node_for(b, object, edge);
        edge->to->supplied |= edge->step || (from && from->supplied);
        remember(b, name, edge);
        if (object->elf->soname)
            remember(b, object->elf->soname, edge);
    }
    return edge;
}

/* NVRTC's builtins have the minor in their soname, so a part's name is read from beside it. */
static const char *part_name(struct builder *b, struct object *object, const char *stem)
{
    struct machine *machine = b->machine;
    const char *major =
        text_format(machine->arena, "%u", version_major(object_name(machine, object)->version));
    const struct libname *best = catalog_compose(&machine->catalog, stem, major);
    struct vec releases = catalog_releases(&machine->catalog, best), paths = {0};

    if (releases.n)
        return best->full;
    fs_glob(&machine->fs, path_dir(machine->arena, fs_follow(machine->arena, object->path)),
            text_format(machine->arena, "%s.*", best->full), &paths);
    vec_each(const char, path, &paths) {
        struct object *part = machine_object(machine, path);

        if (!part || part->status != ELF_OK)
            continue;
        best = object_name(machine, part);
        if (paths.n > 1 && version_extends(package_version(machine, object), best->version))
            break;
    }
    return best->full;
}

static void expand(struct builder *b, struct node *node)
{
    struct machine *machine = b->machine;

    set_dirs(b, node);
    vec_each(const char, name, &node->object->elf->needed)
        add_edge(b, node, name);
    if (!node->supplied)
        return;

    struct vec parts = catalog_parts(&machine->catalog, object_name(machine, node->object));

    vec_each(const char, stem, &parts)
        add_edge(b, node, part_name(b, node->object, stem))->part = true;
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

struct closure *closure_build(struct machine *machine, const struct snapshot *snapshot,
                              const struct vec *steps)
{
    struct closure *closure = arena_new(machine->arena, struct closure);
    struct builder b = {machine, snapshot, steps, closure, NULL};
    struct vec targets = {0};

    add_edge(&b, NULL, snapshot->request);
    vec_each(struct node, node, &closure->nodes) {
        if (!node->object->loaded && node->depth <= PLAN_MAX_DEPTH)
            expand(&b, node);
        if (node->supplied)
            vec_push(machine->arena, &targets, node);
    }
    /* A node may have been expanded before a supplied one turned out to need it. */
    targets = reach(machine->arena, closure, targets);
    vec_each(struct node, node, &targets)
        node->supplied = true;
    return closure;
}
