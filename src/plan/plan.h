/* The planner: from a request to a finished answer. It reads files and loads nothing. */
#pragma once

#include "plan/asker.h"

enum outcome {
    OUTCOME_FINE,    /* there are no steps and no refusals */
    OUTCOME_RESCUED, /* the steps solve every problem */
    OUTCOME_BROKEN,  /* there are refusals; the steps say only what else would be needed */
};

/* A problem that stays. */
struct refusal {
    struct problem problem;
    struct asker asker;
    struct object *candidate; /* the best one, or NULL */
    const char *reason;       /* why that one lost, or why none was looked for; may be NULL */
    bool quiet;               /* not worth a line in a program's log */

    /* What remedy.h works from; each may be NULL. */
    const struct libname *install; /* the library that would solve it */
    struct object *install_for;    /* the candidate that needs that library, if it is another */
    const char *minimum;           /* the version that it must have */
    const char *rule;              /* a soname that `use` would have to name */
    struct object *newer;          /* a copy that would do if it were loaded first */
};

/* Why a candidate lost; `reason` is NULL for one that won. */
struct verdict {
    const char *name;
    const struct object *candidate;
    const char *place;
    const char *reason;
};

/* A file or an alias to load. */
struct load {
    struct object *object;
    const struct step *alias; /* if set, not `object` but the alias for this step, which needs it */
    bool pinned;              /* a name must go on meaning it, so it is never unloaded */
};

struct plan {
    const struct situation *situation;
    enum outcome outcome;
    const struct edge *root;       /* the request */
    const struct closure *closure; /* with the steps taken */
    struct vec steps;              /* struct step; each changes what glibc would do */
    struct vec refusals;           /* struct refusal */
    struct vec cautions;           /* struct refusal, for problems that do not stop the load */
    struct vec verdicts;           /* struct verdict */

    /*
     * Whether glibc, left alone, would load it. If this is false for ATTEMPT_PENDING, the plan has
     * only its closure.
     */
    bool would_load;
    /* Whether the program would come to have these libraries without the shim too. */
    bool programs_own;

    /* Carrying it out; empty if it is broken. */
    struct vec loads;          /* struct load, each after what it needs */
    const struct load *answer; /* the one whose handle is the result; if NULL, repeat the request */
    struct vec together;       /* paths to load afterwards through one object: see shipped.h */
};

/* The process and the request are copied, but what they point to must outlive the plan. */
const struct plan *plan_make(struct machine *machine, const struct process *process,
                             const struct request *request);

/* Whether the caller is only asking which version exists, and would get another without help. */
bool plan_is_probe(struct machine *machine, const struct process *process,
                   const struct request *request);
