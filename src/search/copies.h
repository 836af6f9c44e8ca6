/* The copies of a library on this machine, best first, each found only when it is asked for. */
#pragma once

#include "search/places.h"

struct copy {
    struct object *object;
    const struct libname *name; /* what it calls itself */
    enum tier tier;
    bool exposed; /* in a place that nobody named and anyone can write to */
};

struct copies {
    struct machine *machine;
    const struct snapshot *snapshot;
    struct query query;

    /* Private; zero at the start. */
    enum tier next_tier;
    struct vec places, ready, seen;
    size_t next_place, next_ready;
    bool guessed; /* the next place has been tried for the exact name only */
};

/* Returns NULL after the last. Files that cannot be loaded are among them, aliases are not. */
const struct copy *copies_next(struct copies *copies);

/* Whether `object` is a copy of what `query` asks for. */
bool copies_wanted(struct machine *machine, const struct query *query, struct object *object);
