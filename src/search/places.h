/* Where to look for a library, nearest first. */
#pragma once

#include "search/snapshot.h"

enum tier {
    TIER_GIVEN, /* the query's own directories */
    TIER_SEARCH,
    TIER_CALLER,
    TIER_PYTHON,
    TIER_OTHER_PYTHON,
    TIER_CONDA,
    TIER_LOADER,
    TIER_VARIABLE,
    TIER_KNOWN,
    TIER_COMPAT,
    TIER_COUNT,
};

struct query {
    const struct libname *name;
    bool any_version;
    bool given_only;
    struct vec given;            /* directories to try before all others */
    const struct object *needer; /* NULL if there is none, or it is no evidence */
    const struct vec *needer_dirs;
    /* Gives the generation to prefer, or 0. Asked only where there is a choice; may be NULL. */
    unsigned (*generation)(const struct query *query);
    void *context;
    bool lowest_major; /* among equals; otherwise the newest wins */
};

struct place {
    const char *root;
    const struct vec *below; /* patterns for its directories; NULL if `root` is the directory */
    bool trusted;            /* the user named it, or the program runs from it */
    bool as_near;            /* as the place before it */
};

/* A list of struct place. */
struct vec places_list(struct machine *machine, const struct snapshot *snapshot,
                       const struct query *query, enum tier tier);

/* The directories that a place stands for; some may not exist. */
struct vec places_dirs(struct machine *machine, const struct place *place);

const char *places_tier_name(enum tier tier);
