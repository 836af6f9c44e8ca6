/* Everything that a request would load, given the steps planned so far. */
#pragma once

#include "plan/plan.h"

struct node {
    struct object *object;
    const struct edge *via; /* the first edge to reach it */
    struct vec edges;
    struct vec dirs;      /* where glibc looks for what it needs, before the cache */
    struct vec inherited; /* the RPATH that it passes on */
    unsigned depth;
    unsigned mark; /* scratch for walks */
    bool supplied; /* a step's target, or needed by one */
};

/* An object needs a name. */
struct edge {
    struct node *from; /* NULL for the request */
    const char *name;
    struct node *to; /* NULL if nothing that loads is found */
    struct step *step;
    struct object *unloadable; /* the file at which glibc stops instead */
    bool part;                 /* opened later by `from` itself, not linked */
    bool assumed;              /* found only among the snapshot's assumed libraries */
};

struct closure {
    struct vec nodes, edges; /* in glibc's breadth-first order; the first edge is the request */
    struct map resolved;     /* by name, the first edge that found it */
};

struct closure *closure_build(struct machine *machine, const struct snapshot *snapshot,
                              const struct vec *steps);

/* Sets `mark` on the nodes that `top` needs, itself included, and clears it on the others. */
void closure_mark(struct arena *arena, struct closure *closure, struct node *top);

/* The directories that precede the cache for this edge. */
const struct vec *edge_dirs(const struct snapshot *snapshot, const struct edge *edge);

/* The object that needs the name, or the caller; may be NULL. */
struct object *edge_needer(const struct snapshot *snapshot, const struct edge *edge);

/* Whether the needer and what it needs are siblings, meant to come from one installation. */
bool edge_joins_siblings(struct machine *machine, const struct edge *edge);

/* What glibc would find for the edge if no step applied and nothing were loaded, or NULL. */
struct object *edge_search(struct machine *machine, const struct snapshot *snapshot,
                           const struct edge *edge);
