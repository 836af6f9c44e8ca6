/* The copies of a library on this machine, best first, each found only when it is asked for. */
#pragma once

#include "search/places.h"

struct copy {
    struct object *object;
    const struct libname *name; /* what it calls itself */
    enum tier tier;             /* TIER_COUNT if it was not looked for */
    bool exposed;               /* in a place that nobody named and anyone can write to */
};

struct copies {
    struct machine *machine;
    const struct process *process;
    struct query query;
    struct vec seen; /* struct object; those put here at the start are passed over */

    /* Private; zero at the start. */
    enum tier next_tier;
    struct vec places, ready;
    size_t next_place, next_ready;
    bool guessed; /* the next place has been tried for the exact name only */
};

/* Returns NULL after the last. Files that cannot be loaded are among them, aliases are not. */
const struct copy *copies_next(struct copies *copies);

/* Whether the next copy is the first of several that are equally near. */
bool copies_at_choice(struct copies *copies);

/* Puts first, among those, the copies of a CUDA generation. */
void copies_prefer(struct copies *copies, unsigned generation);

/* Whether `object` is a copy of what `query` asks for. */
bool copies_wanted(struct machine *machine, const struct query *query, struct object *object);
