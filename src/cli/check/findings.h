/*
 * What `check` has to say. While the survey runs, each subject becomes a unit with observations.
 * How much those matter depends on the rest of the unit's package, so they become findings, one for
 * each cause, only afterwards. All of this outlives the machine.
 */
#pragma once

#include "cli/check/survey.h"
#include "plan/remedy.h"

/* In the order of the report. */
enum severity {
    SEVERITY_BROKEN,
    SEVERITY_WARNING,
    SEVERITY_RESCUED,
    SEVERITY_OPTIONAL,
    SEVERITY_COUNT,
};

/* A package, or the files of one directory that belong to none. */
struct group {
    struct package *package;         /* may be NULL */
    bool installed;                  /* it lies in a Python or conda environment */
    bool nvidias;                    /* it is one of the catalog's own packages */
    const struct vec *version_words; /* relevance.c's */
    bool uses_cuda;
    unsigned generation, declared; /* by what it loads, and by its metadata; or 0 */

    /* Whether something in it loads; something that uses CUDA; and so without help. */
    bool works, cuda_works, cuda_works_unaided;
    bool cuda_mendable; /* a module that uses CUDA is broken, but has a remedy for each fault */
    bool beyond_help;   /* no library would mend it */

    enum severity severity; /* the worst of its findings; SEVERITY_COUNT without any */
    const char *message;    /* the first of those, in brief */
    struct vec causes;      /* the names that those of that severity are about */
};

/* One cause. */
struct cause {
    const char *kind; /* a word for programs; see cudashim(1) */
    const char *name;
    const char *path; /* the copy concerned, or NULL */
    const char *text;
    const char *brief; /* for a package's line; NULL if `text` will do */
    const char *key;   /* the same for the same cause; NULL if `text` is */
};

/* How a file comes to need the library: itself first, the direct needer last. */
struct chain {
    struct vec paths;
    bool later; /* opened by name, not linked */
};

/* What is absent, for the question whether a package can do without it. */
enum absent {
    ABSENT_NOTHING, /* the observation is of another kind */
    ABSENT_OTHER,   /* no CUDA library */
    ABSENT_DRIVER,  /* the whole driver */
    ABSENT_DRIVER_PART,
    ABSENT_ADDON,
    ABSENT_CORE,
};

struct observation {
    struct cause cause;
    enum severity severity; /* if the unit matters */
    struct chain chain;
    struct vec remedies; /* struct remedy */
    enum absent absent;
    bool direct;      /* the unit's own file needs it */
    bool beyond_help; /* see struct group */
};

struct unit {
    const char *path;
    struct group *group;
    const struct unit *parent; /* for an opening: the unit that brought its file in, or NULL */
    const char *variant_of;    /* the same for files that are alternatives; or NULL */
    enum outcome outcome;
    unsigned generation;
    bool named, executable, of_host;
    unsigned grounds; /* for an opening, a set of enum grounds; otherwise 0 */
    bool addon, driver, has_candidate, dispensable; /* of an opening */
    bool uses_cuda;
    struct vec observations;
    bool matters; /* set by findings_conclude */
};

struct finding {
    struct cause cause;
    enum severity severity;
    struct vec chains;
};

/* Zero-initialise, and set `cli`. */
struct findings {
    struct cli *cli;
    struct vec groups, units;
    struct vec aliases;      /* struct cause, for the aliases on disk that are in use */
    const char *interpreter; /* the Python that would import the first module, or NULL */

    /* Set by findings_conclude. */
    struct vec list; /* struct finding */
    struct vec remedies;
    size_t counts[SEVERITY_COUNT];

    /* Private. */
    struct map by_group, causes, remedy_copies, shadows, copies_used, enabled, version_words;
    const struct unit *last_file;
    const char *shim;
};

/* The group of a package, or else of the file at `path`. */
struct group *findings_group(struct findings *findings, struct package *package, const char *path);

/* A new unit. */
struct unit *findings_unit(struct findings *findings, struct group *group, const char *path);

/* Adds a copy of the cause to the unit; `subject` and `edge`, which may be NULL, give its chain. */
struct observation *findings_observe(struct findings *findings, struct unit *unit,
                                     enum severity severity, struct cause cause,
                                     const struct subject *subject, const struct edge *edge);

/* Adds copies of a list of struct remedy, or one more, to an observation. */
void findings_advise(struct findings *findings, struct observation *observation,
                     const struct vec *remedies);
void findings_advise_one(struct findings *findings, struct observation *observation,
                         struct remedy remedy);

/* Decides which units matter, and makes the findings, the remedies and each group's verdict. */
void findings_conclude(struct findings *findings);
