/*
 * What `check` has to say. While the survey runs, each subject becomes a unit with observations.
 * How much those matter depends on the rest of the unit's package, so they become findings, one for
 * each cause, only afterwards. All of this outlives the machine.
 */
#pragma once

#include "cli/check/advice.h"
#include "cli/check/survey.h"

/* A scale, from the worst. */
enum severity {
    SEVERITY_BROKEN,
    SEVERITY_WARNING,
    SEVERITY_RESCUED,
    SEVERITY_OPTIONAL,
    SEVERITY_NONE, /* not worth reporting */
};

/* A scale of how far the best of a group's units gets. */
enum best {
    BEST_NOTHING,
    BEST_WITHOUT_CUDA,
    BEST_CUDA,
    BEST_CUDA_UNAIDED,
};

/* A package, or the files of one directory that belong to none. */
struct group {
    struct package *package; /* may be NULL */
    bool installed;          /* it lies in a Python or conda environment */
    bool nvidias;            /* it is one of the catalog's own packages */
    bool uses_cuda;
    unsigned generation, declared; /* by what it loads, and by its metadata; or 0 */

    enum best best;
    bool mendable;    /* a module that uses CUDA is broken, but has a remedy for each fault */
    bool beyond_help; /* no library would mend it */

    enum severity severity; /* the worst of its findings; SEVERITY_NONE without any */
    const char *message;    /* the first of those, in brief */
    struct vec causes;      /* the names that those of that severity are about */
};

/* cudashim(1) has the word for each. */
enum cause_kind {
    CAUSE_MISSING,
    CAUSE_UNLOADABLE,
    CAUSE_SYMBOLS,
    CAUSE_MIN_VERSION,
    CAUSE_LIMIT,
    CAUSE_STUB,
    CAUSE_DRIVER,
    CAUSE_SHADOWED,
    CAUSE_SIBLINGS,
    CAUSE_CONFLICT,
    CAUSE_HOST,
    CAUSE_ALIAS,
    CAUSE_OVERWRITTEN,
    CAUSE_LINKER,
    CAUSE_REMAP,
};

struct cause {
    enum cause_kind kind;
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
    ABSENT_DRIVER,  /* the whole driver, which is no fault of a package's */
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

/* What is known of a unit before the rest of its package has been seen. */
enum role {
    ROLE_REQUIRED,      /* named by the user, a host's own, or a library that is surely opened */
    ROLE_PYTHON_MODULE, /* an extension module of this interpreter */
    ROLE_LIBRARY,
    ROLE_PROGRAM,
    ROLE_FALLBACK, /* a library that may be opened: needed only if no other CUDA works unaided */
    ROLE_OPTIONAL,
};

enum relevance {
    RELEVANCE_REQUIRED,
    RELEVANCE_UNKNOWN, /* what is broken in it is a warning */
    RELEVANCE_OPTIONAL,
};

/* How a unit compares with others that may be alternatives to it. */
struct build {
    const char *family;          /* the same for those, which differ only in numbers; or NULL */
    uint64_t libraries, sonames; /* hashes of what it links, without the numbers and with them */
    bool named_by_version;       /* as in libops_cuda128.so, ops-1.2.so or 12/ops.so */
};

/* A file, or a library that one opens by name. */
struct unit {
    const char *path;
    struct group *group;
    const struct unit *parent; /* of one that is opened: the unit that brought its opener in */
    struct build build;
    enum role role;
    enum outcome outcome;
    unsigned generation;
    bool opened, uses_cuda;
    struct vec observations;
    enum relevance relevance; /* set by findings_conclude */
};

/* An alias on disk that is in use. */
struct used_alias {
    const char *name, *path, *target;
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
    struct vec aliases;      /* struct used_alias */
    const char *interpreter; /* the Python that would import the first module, or NULL */

    /* Set by findings_conclude. */
    struct vec list; /* struct finding */
    struct vec remedies;
    size_t counts[SEVERITY_NONE];

    /* Private. */
    struct map by_group, texts, remedy_copies, shadows, copies_used;
    const struct unit *last_file;
};

/* A lasting copy of `text`, which may be NULL. Thousands of modules can share a few texts. */
const char *findings_keep(struct findings *findings, const char *text);

/* The group of a package, or else of the file at `path`. */
struct group *findings_group(struct findings *findings, struct package *package, const char *path);

/* A new unit. */
struct unit *findings_unit(struct findings *findings, struct group *group, const char *path);

/* Adds a copy of the cause to the unit; `subject` and `edge`, which may be NULL, give its chain. */
struct observation *findings_observe(struct findings *findings, struct unit *unit,
                                     enum severity severity, struct cause cause,
                                     const struct subject *subject, const struct edge *edge);

/* Adds copies of a list of struct remedy to an observation. */
void findings_advise(struct findings *findings, struct observation *observation,
                     const struct vec *remedies);

/* Decides which units matter, and makes the findings, the remedies and each group's verdict. */
void findings_conclude(struct findings *findings);
