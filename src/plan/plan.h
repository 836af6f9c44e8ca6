/* The planner: from a snapshot to what to load. It reads files and loads nothing. */
#pragma once

#include "config/abi.h"
#include "elf/alias.h"
#include "search/snapshot.h"

enum {
    PLAN_MAX_DEPTH = 64
};

/* Set by `cudashim run` for the shim, when a rule has a min_version: see snapshot.enforce. */
#define PLAN_ENFORCE_VARIABLE "CUDASHIM_ENFORCE"

/* The rung that chose a file. An unversioned name becomes a soname, which then climbs these. */
enum rung {
    RUNG_RULE,
    RUNG_SAME_SONAME,
    RUNG_NEWER_MAJOR,
};

/* `target` stands for `name`. */
struct step {
    const char *name;
    const struct libname *soname; /* what `name` means: for libcublas.so, the soname chosen */
    struct object *target;
    struct object *needer;   /* or the caller; may be NULL */
    struct object *replaces; /* the copy that glibc would take, if any */
    enum rung rung;
    const struct abi_pair *pair; /* NULL if the target has that soname */
    const char *basis;           /* the rule's origin, or why the soname was chosen; may be NULL */
    const char *version;         /* the symbol version that an alias must add, or NULL */
    struct vec guards;           /* the functions that must not be reached */
    bool enforced;               /* glibc would load the copy that it replaces */
    bool linked;                 /* glibc itself must know the name, as when an object needs it */
};

enum problem_kind {
    PROBLEM_MISSING,
    PROBLEM_UNLOADABLE, /* glibc stops at a file that it cannot load */
    PROBLEM_LACKING,    /* the copy found lacks a version or an import */
    PROBLEM_TOO_OLD,    /* it would load, but is below min_version */
    PROBLEM_STRANGER,   /* a sibling would come from another installation */
    PROBLEM_UNDEFINED,  /* an import that nothing defines */
    PROBLEM_LIMIT,
};

/* A name that stays broken. */
struct refusal {
    const char *name;
    enum problem_kind kind;
    const char *problem;   /* what is wrong with `found`; NULL if nothing was found */
    struct object *needer; /* or the caller; may be NULL */
    struct object *found;
    struct object *candidate; /* the best one, or NULL */
    const char *reason;       /* why that one lost, or why none was looked for; may be NULL */
    bool quiet;               /* not worth a line in a program's log */
    /* Ways out; each may be NULL. */
    const struct libname *install;
    unsigned generation; /* to install for, or 0 */
    const char *minimum; /* the version to install at least */
    const char *rule;    /* a soname that `use` would have to name */
};

/* Why a candidate lost; `reason` is NULL for one that won. */
struct verdict {
    const char *name;
    const struct object *candidate;
    const char *place;
    const char *reason;
};

/* A library to load by path, before the request is repeated. */
struct load {
    struct object *object;
    const struct step *alias; /* load not `object` but the alias for this step, which needs it */
};

struct plan {
    const struct closure *closure; /* with the steps taken */
    struct vec steps;              /* struct step; to be carried out only if there is no refusal */
    struct vec refusals;
    struct vec verdicts;
    struct vec loads; /* struct load, each after what it needs; empty if there is a refusal */
};

const struct plan *plan_make(struct machine *machine, const struct snapshot *snapshot);

/* The refusal for `name`, or NULL. */
const struct refusal *plan_refusal(const struct plan *plan, const char *name);

/* Whether it refuses a copy that would load, for being below min_version. */
bool plan_misses_minimum(const struct plan *plan);

/*
 * Whether glibc has not tried yet and might find other files, so the plan could change a good
 * load.
 */
bool plan_rests_on_guess(struct arena *arena, const struct snapshot *snapshot,
                         const struct plan *plan);

/* Whether the name can be served only through an alias. */
bool step_needs_alias(const struct step *step);

/* That alias. */
struct alias step_alias(const struct step *step);

/* Whether the step only confirms glibc's own choice. */
bool step_is_idle(const struct step *step);
