/* Where to look for a library, nearest first. */
#pragma once

#include "search/process.h"

enum tier {
    TIER_GIVEN, /* the query's own directories */
    TIER_SEARCH,
    TIER_CALLER,
    TIER_PYTHON,
    TIER_OTHER_PYTHON,
    TIER_CONDA,
    TIER_STORE,
    TIER_LOADER,
    TIER_VARIABLE,
    TIER_LOADED,
    TIER_TOOLKIT,
    TIER_FALLBACK,
    TIER_KNOWN,
    TIER_COMPAT,
    TIER_COUNT,
};

/* Sets of tiers: those of the program's own environment, and those that the user has selected. */
#define TIERS_OWN                                                                                  \
    (1U << TIER_GIVEN | 1U << TIER_SEARCH | 1U << TIER_CALLER | TIERS_WHEELS | 1U << TIER_CONDA)
#define TIERS_SELECTED                                                                             \
    (1U << TIER_GIVEN | 1U << TIER_CALLER | 1U << TIER_PYTHON | 1U << TIER_OTHER_PYTHON |          \
     1U << TIER_CONDA | 1U << TIER_STORE | 1U << TIER_LOADER | 1U << TIER_VARIABLE)

/* Those in which Python itself would find a wheel. */
#define TIERS_WHEELS (1U << TIER_PYTHON | 1U << TIER_OTHER_PYTHON)

struct query {
    const struct libname *name;
    bool any_version;
    bool lowest_major;      /* among equals; otherwise the newest wins */
    unsigned skipped_tiers; /* a set */
    struct vec given;       /* directories to try before all others */
    const char *asker;      /* the path of the file that wants it; NULL if that tells nothing */
    const struct vec *asker_dirs; /* what glibc searches for it before the cache; may be NULL */
};

struct place {
    const char *root;
    const struct vec *below; /* patterns for its directories; NULL if `root` is the directory */
    bool trusted;            /* the user named it, or the program runs from it */
    bool as_near;            /* as the place before it */
    bool exact_name_only;    /* not worth reading for files of other names */
};

/* A tier's struct place. */
struct vec places_list(struct machine *machine, const struct process *process,
                       const struct query *query, enum tier tier);

/* The directories that a place stands for; some may not exist. */
struct vec places_dirs(struct machine *machine, const struct place *place);

/* The patterns for the directories below a site in which a wheel may have the library. */
const struct vec *places_in_wheels(struct arena *arena, const struct library *library);

/* The directories of the toolkit that a variable selects; none if no variable does. */
struct vec places_of_selected_toolkit(struct machine *machine);

/* What to call a tier, for people. */
const char *places_tier_name(enum tier tier);
