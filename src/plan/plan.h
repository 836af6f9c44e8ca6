/*
 * The planner's interface: a request goes in, and a plan comes out. It reads files and loads
 * nothing.
 */
#pragma once

#include "cuda/installed.h"
#include "elf/alias.h"

/* One thing to be loaded, and the circumstances in which that is asked. */

/* Set by `cudashim run` for the shim: see FIX_WRONG_COPIES. */
#define REQUEST_ENFORCE_VARIABLE "CUDASHIM_ENFORCE"

/* The Python code that called ctypes or cffi. */
struct script {
    struct vec files;     /* of its frames, innermost first; "<string>" and the like too */
    struct vec constants; /* of those frames: strings, and small integers in decimal */
    bool unreadable;      /* it may be running, but its frames cannot be read */
};

enum attempt {
    ATTEMPT_IMAGINED, /* the command asks what would happen */
    ATTEMPT_PENDING,  /* glibc is yet to try; if it would fail, planning can wait for that */
    ATTEMPT_FAILED,   /* glibc has tried, and failed */
    ATTEMPT_LOADED,   /* glibc has loaded it, perhaps only thanks to an earlier rescue */
};

enum strictness {
    FIX_FAILURES,
    FIX_WRONG_COPIES,  /* also loads that succeed with a copy that is known to be wrong */
    REPORT_EVERYTHING, /* and also warn of an extension that does not fit its framework */
};

struct request {
    const char *name;            /* as given to dlopen, or the path of an executable */
    bool starts;                 /* it is an executable to start */
    struct object *caller;       /* of dlopen; may be NULL */
    const struct script *script; /* NULL unless `caller` speaks for Python code */
    struct vec dirs;             /* what glibc searches for `name` before the cache */
    bool lazy;                   /* functions are bound at their first call */

    enum attempt attempt;
    const char *unfound; /* after a failure: the bare name that glibc could not find, or NULL */
    struct vec refused;  /* the sonames that this caller has been refused */
    unsigned cuda_major; /* of the caller's package, if that is known otherwise; or 0 */

    enum strictness strictness;
    bool direct;          /* the user names it, so it is no probe; later calls go to glibc alone */
    bool driver_later;    /* a missing library of the driver's will be there when it runs */
    const char *no_alias; /* why no alias can be made, or NULL */
};

/* All that a plan is made from. */
struct situation {
    struct machine *machine;
    struct arena *arena;
    const struct process *process;
    const struct request *request;
};

/* What would go wrong at one edge of a closure. */

enum problem_kind {
    PROBLEM_MISSING,
    PROBLEM_UNLOADABLE,        /* glibc stops at a file that it cannot load */
    PROBLEM_LACKING,           /* the copy found lacks a version or an import */
    PROBLEM_TOO_OLD,           /* it is below min_version */
    PROBLEM_STRANGER,          /* it is from another installation than its sibling */
    PROBLEM_WRONG_FILE,        /* it is a stub, or from another driver */
    PROBLEM_ALIAS,             /* it is an alias on disk, and a real copy may have come since */
    PROBLEM_FRAMEWORK_WHEEL,   /* left to fail, a framework would load its wheel's copy */
    PROBLEM_FRAMEWORK_SONAME,  /* an installed framework has another file for that soname */
    PROBLEM_FRAMEWORK_HANDLE,  /* it is not the library from which a framework's handles come */
    PROBLEM_UNDEFINED,         /* an import that nothing defines */
    PROBLEM_FRAMEWORK_STRUCT,  /* an extension would misread a struct that its framework hands it */
    PROBLEM_FRAMEWORK_RELEASE, /* an extension imports what this release of its framework lacks */
    PROBLEM_LIMIT,
};

struct problem {
    enum problem_kind kind;
    const struct edge *edge;
    struct object *found; /* the copy that glibc would take, or NULL */
    const char *text;     /* what is wrong with that copy, to follow its path; NULL without one */
    bool loads;           /* glibc would not notice */
    struct object *framework; /* for the problems of frameworks: the framework's library */
};

/* Whether a later release of the same library is what it takes. */
static inline bool problem_is_outdated_copy(const struct problem *problem)
{
    return problem->kind == PROBLEM_LACKING || problem->kind == PROBLEM_TOO_OLD;
}

/* Whether the fault is the needer's own, so that no copy of anything can solve it. */
static inline bool problem_is_beyond_copies(const struct problem *problem)
{
    return problem->kind == PROBLEM_UNDEFINED || problem->kind == PROBLEM_FRAMEWORK_STRUCT ||
           problem->kind == PROBLEM_FRAMEWORK_RELEASE || problem->kind == PROBLEM_LIMIT;
}

/* remap.c: A remap makes one file stand for one name. */

/* The rung that chose a file. An unversioned name becomes a soname, which then climbs these. */
enum rung {
    RUNG_RULE,
    RUNG_FRAMEWORK,
    RUNG_SAME_SONAME,
    RUNG_NEWER_MAJOR,
    RUNG_SHIPPED, /* see shipped.c */
};

struct remap {
    const char *name;
    const struct libname *soname; /* what `name` means: for libcublas.so, the soname chosen */
    struct object *target;
    struct problem problem; /* that it solves */
    const char *caller;     /* who needs it, for people; may be NULL */
    enum rung rung;
    enum tier tier;                     /* where the target was found */
    const struct load_error *otherwise; /* the error that would stand without it; may be NULL */
    const struct abi_pair *pair;        /* NULL if the target has that soname */
    const char *basis;       /* the rule's origin, or why the soname was chosen; may be NULL */
    const char *passed_over; /* what became of a `use` rule's earlier choice, or NULL */
    const char *version;     /* the symbol version that an alias must add, or NULL */
    struct vec guards;       /* the functions that must not be reached */
    struct vec filters;      /* struct alias_filter */
    bool linked;             /* glibc itself must know the name, as when an object needs it */
};

/* Whether the name can be served only through an alias. */
bool remap_needs_alias(const struct remap *remap);

/* That alias. */
struct alias remap_alias(struct arena *arena, const struct remap *remap);

/* closure.c, edge.c: Everything that a request would load, given the remaps planned so far. */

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
    bool supplied; /* a remap's target, or needed by one */
};

/* An object needs a name. */
struct edge {
    struct node *from; /* NULL for the request */
    const char *name;
    struct node *to; /* NULL if nothing that loads is found */
    struct remap *remap;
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

/* `remaps` is a list of struct remap. */
struct closure *closure_build(const struct situation *s, const struct vec *remaps);

/* Sets `mark` on the nodes that `top` needs, itself included, and clears it on the others. */
void closure_mark(struct arena *arena, struct closure *closure, struct node *top);

/* Gives the edge a remap that no plan lists, by which it is to get the file that it has now. */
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

/* What glibc would find for the edge if no remap applied and nothing were loaded, or NULL. */
struct object *edge_search(const struct situation *s, const struct edge *edge);

/* caller.c: The code on whose behalf a name is loaded. */

/* Under a bridge such as ctypes it is not the object that calls dlopen. Any member may be NULL. */
struct caller {
    struct object *object;       /* native code that speaks for itself */
    const struct script *script; /* or Python code */
    const char *path;            /* the file of either */
    const char *name;            /* what to call it, or else the program */
};

struct caller caller_of(const struct situation *s, const struct edge *edge);

/* What the user's rules for `name` add up to, for the caller of `edge`. */
const struct section *caller_rule(const struct situation *s, const struct edge *edge,
                                  const char *name);

/*
 * The names among the caller's strings. For Python code they are its frames' constants, and the
 * quoted names in its source files.
 */
const struct mentions *caller_mentions(const struct situation *s, const struct caller *caller);

/* Adds the names that are quoted in a file of Python code. */
void caller_add_source(struct machine *machine, struct mentions *mentions, const char *path);

/* The releases' sonames of `library` among those and the names that the caller links. */
struct vec caller_sonames(const struct situation *s, const struct caller *caller,
                          const struct library *library);

/* evidence.c: What shows the CUDA major, or the major, that a caller has in mind. */

/* The strongest first. */
enum sign {
    SIGN_LINKS,                 /* what the caller links */
    SIGN_NAMES,                 /* the sonames among its strings */
    SIGN_FUNCTIONS,             /* the functions among its strings */
    SIGN_REFUSED,               /* the versions that it has been refused */
    SIGN_PACKAGE,               /* its package's name and requirements */
    SIGN_LOADED_FRAMEWORK,      /* the framework that is loaded */
    SIGN_PROGRAM,               /* what the rest of the process links, or has loaded */
    SIGN_ENVIRONMENT_FRAMEWORK, /* the framework that is installed */
    SIGN_TOOLKIT,               /* the toolkit that the user selected */
    SIGN_COUNT,
};

/* What one sign shows. */
struct evidence {
    struct vec sonames;   /* the library is one of these; empty if it does not show that */
    uint64_t cuda_majors; /* or else of one of these CUDA majors; 0 if it does not show that */
};

/* What `sign` shows about `library` for the caller of `edge`. */
struct evidence evidence_of(const struct situation *s, const struct edge *edge,
                            const struct library *library, enum sign sign);

/* How to say that a soname was chosen by `sign`. */
const char *evidence_basis(enum sign sign);

/* The one of a set of CUDA majors that the signs show, or 0. Reads no more of them than it must. */
unsigned evidence_cuda_major(const struct situation *s, const struct edge *edge,
                             const struct library *library, uint64_t among);

/* The library's sonames that the request's caller can load without help. */
struct vec evidence_loadable(const struct situation *s, const struct library *library);

/* The library's sonames in the toolkit that a variable selects. */
struct vec evidence_selected(const struct situation *s, const struct library *library);

/* extension.c: Modules to which a framework, such as PyTorch, hands CUDA objects. */

/* The framework's CUDA library among a list of struct object, or in a site-packages; else NULL. */
struct object *extension_framework_among(const struct framework *framework,
                                         const struct vec *objects);
struct object *extension_framework_in(struct machine *machine, const struct framework *framework,
                                      const char *site);

/*
 * The framework to which `object` is linked, or NULL. A framework's own libraries are linked to it
 * too.
 */
const struct framework *extension_of(const struct object *object);

/* Whether an object that needs this name is linked to a framework. */
bool extension_links_framework(const char *needed);

/* Whether the request is for a framework's first library; if that fails, it loads its wheels. */
bool extension_framework_falls_back(const struct situation *s);

/* A library whose handles a framework gives to an extension. */
struct binding {
    struct object *framework;
    const struct libname *soname; /* the framework's own; NULL if nothing binds the extension */
};

/* What `extension`, which asks for `name`, must get. That may be the very soname. */
struct binding extension_binding(const struct situation *s, const struct closure *closure,
                                 struct object *extension, const struct libname *name);

/*
 * Fills `problem` if the object that `edge` first reaches would misread a struct of its
 * framework's.
 */
bool extension_misreads(const struct situation *s, const struct closure *closure,
                        const struct edge *edge, struct problem *problem);

/* plan.c: From a request to a finished plan. */

enum outcome {
    OUTCOME_FINE,    /* there are no remaps and no errors */
    OUTCOME_RESCUED, /* the remaps solve every problem */
    OUTCOME_BROKEN,  /* there are errors; the remaps say only what else would be needed */
};

/* A problem that stays. */
struct load_error {
    struct problem problem;
    struct caller caller;
    struct object *candidate; /* the best one, or NULL */
    const char *reason;       /* why that one lost, or why none was looked for; may be NULL */
    bool quiet;               /* not worth a line in a program's log */

    /* What the advice is made from; each may be NULL. */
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
    const struct remap
        *alias;  /* if set, not `object` but the alias for this remap, which needs it */
    bool pinned; /* a name must go on meaning it, so it is never unloaded */
};

struct plan {
    const struct situation *situation;
    enum outcome outcome;
    const struct edge *root;       /* the request */
    const struct closure *closure; /* with the remaps taken */
    struct vec remaps;             /* struct remap; each changes what glibc would do */
    struct vec errors;             /* struct load_error */
    struct vec warnings;           /* struct load_error, for problems that do not stop the load */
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
    struct vec together;       /* paths to load afterwards through one object: see shipped.c */
};

/* The process and the request are copied, but what they point to must outlive the plan. */
const struct plan *plan_make(struct machine *machine, const struct process *process,
                             const struct request *request);

/* Whether the caller is only asking which version exists, and would get another without help. */
bool plan_is_probe(struct machine *machine, const struct process *process,
                   const struct request *request);

/* report.c: A plan in words, for the log and the command alike. */

/*
 * "libcublas.so.11 -> PATH (newer major, 500 symbols checked; for CALLER)"; `caller` may be NULL.
 */
const char *report_remap(struct arena *arena, const struct remap *remap, const char *caller);

/* "libcudnn.so.8 not replaced by PATH: incompatible ABI" */
const char *report_load_error(const struct plan *plan, const struct load_error *error);

/* "torch 2.11.0 for CUDA 13": a framework's library by its package, or else by its path. */
const char *report_framework(struct machine *machine, struct object *framework);

/* One line of the log. */
struct report_line {
    const char *key; /* the same whenever the cause is; the advice in `text` may change */
    const char *text;
};

/*
 * A struct report_line for each warning and error, the last ending in the command to run.
 * Unless `all`, there are none if nothing is worth a place in a program's log.
 */
struct vec report_trouble(const struct plan *plan, bool all);

/* Logs those lines, and at the debug level the verdicts and whatever else there is to say. */
void report_log_trouble(const struct plan *plan, const struct log *log);

/* A struct report_line for each remap. */
struct vec report_remaps(const struct plan *plan);
