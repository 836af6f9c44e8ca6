/* The closure: everything that a request would load, given the steps planned so far. */
#pragma once

#include "plan/request.h"
#include "plan/step.h"

enum {
    CLOSURE_MAX_DEPTH = 64
};

struct node {
    struct object *object;
    const struct edge *via; /* the first edge to reach it */
    struct vec edges;       /* none for an object that is loaded */
    struct vec dirs;        /* where glibc looks for what it needs, before the cache */
    struct vec inherited;   /* the RPATH that it passes on */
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
    struct object *usual;      /* what glibc would find, if `to` is the executable's own copy */
    bool part;                 /* opened later by `from` itself, not linked */
    bool assumed;              /* found only among process.assumed */
};

struct closure {
    struct edge *root;       /* the request */
    struct vec nodes, edges; /* in glibc's breadth-first order */
    struct map resolved;     /* by name, the first edge that found it */
};

/* `steps` is a list of struct step. */
struct closure *closure_build(const struct situation *s, const struct vec *steps);

/* Sets `mark` on the nodes that `top` needs, itself included, and clears it on the others. */
void closure_mark(struct arena *arena, struct closure *closure, struct node *top);

/* Gives the edge a step that no plan lists, by which it is to get the file that it has now. */
void closure_keep(struct arena *arena, struct closure *closure, struct edge *edge);

/* Every object that is loaded or in the closure. */
struct vec closure_objects(const struct situation *s, const struct closure *closure);

/* The closure's objects, and the loaded ones that those need: all that the load would keep. */
struct vec closure_scope(const struct situation *s, const struct closure *closure);

/* Whether files alone leave it open what glibc would find for some edge. */
bool closure_is_unsure(const struct situation *s, const struct closure *closure);

/* The directories that precede the cache for this edge. */
const struct vec *edge_dirs(const struct situation *s, const struct edge *edge);

/* The object that needs the name, or the caller; may be NULL. */
struct object *edge_needer(const struct situation *s, const struct edge *edge);

/* Whether the needer and what it needs are siblings, meant to come from one installation. */
bool edge_joins_siblings(const struct situation *s, const struct edge *edge);

/* What glibc would find for the edge if no step applied and nothing were loaded, or NULL. */
struct object *edge_search(const struct situation *s, const struct edge *edge);
