/* The asker: the code on whose behalf a name is loaded. */
#pragma once

#include "plan/closure.h"
#include "search/mentions.h"

/* Under a bridge such as ctypes it is not the object that calls dlopen. Any member may be NULL. */
struct asker {
    struct object *object;       /* native code that speaks for itself */
    const struct script *script; /* or Python code */
    const char *path;            /* the file of either */
    const char *name;            /* what to call it, or else the program */
};

struct asker asker_of(const struct situation *s, const struct edge *edge);

/* What the user's rules for `name` add up to, for the asker of `edge`. */
const struct section *asker_rule(const struct situation *s, const struct edge *edge,
                                 const char *name);

/*
 * The names among the asker's strings. For Python code they are its frames' constants, and the
 * quoted names in its source files.
 */
const struct mentions *asker_mentions(const struct situation *s, const struct asker *asker);

/* The releases' sonames of `library` among those and the names that the asker links. */
struct vec asker_sonames(const struct situation *s, const struct asker *asker,
                         const struct library *library);
