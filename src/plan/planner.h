/* What the files of plan/ share among themselves. */
#pragma once

#include "plan/plan.h"

/* The planner's state. */

struct planner {
    const struct situation *s;
    struct machine *machine;
    struct arena *arena;
    struct plan *plan;
    struct closure *closure; /* for plan->remaps as they stand */
    bool helping;            /* the request gets nowhere without this plan or an earlier rescue */
    struct vec settled;      /* names for which PROBLEM_FRAMEWORK_WHEEL has turned out to be none */
    unsigned attempts, nesting;

    /* framework.c's. */
    const struct vec *frameworks;
    struct map framework_copies;
};

/* How much a lost candidate says: the heaviest is the one to report. */
enum weight {
    WEIGHT_NONE,
    WEIGHT_IRRELEVANT,
    WEIGHT_FLAWED,
    WEIGHT_FORBIDDEN,
    WEIGHT_TRIED,
    WEIGHT_ONE_RULE_AWAY,
};

/* One problem on its way up the ladder. */
struct need {
    const struct edge *edge;
    const struct libname *name; /* the soname looked for, which an unversioned name comes to mean */
    const struct section *rule; /* what the rules that apply add up to */
    const char *basis;          /* why an unversioned name means `name`; otherwise NULL */
    const char *passed_over;    /* see struct remap */
    unsigned skipped_tiers;     /* see struct query */
    bool real_copy;             /* a valid copy of that very soname exists */
    enum weight weight;         /* of the candidate in `error` */
    struct load_error error;    /* as it would be if nothing further passed */
};

/* plan.c: solves the problems of `remap` and of what it needs. If one stays, fills `failure`. */
bool plan_complete(struct planner *p, const struct remap *remap, struct load_error *failure);

/* ladder.c: adds remaps that solve the problem, or fills `error` and leaves the plan as it was. */
bool ladder_climb(struct planner *p, const struct problem *problem, struct load_error *error);

/* candidate.c: makes `copy` a remap if it passes, with all that it needs; else records why not. */
bool candidate_try(struct planner *p, struct need *need, const struct copy *copy, enum rung rung);

/*
 * shortlist.c: The copies that a need may get, best first, and the record of what became of each.
 */

enum shortlist_kind {
    SHORTLIST_SONAME,      /* the copies of one soname */
    SHORTLIST_ANY_VERSION, /* those of any, the newest first among equals */
    SHORTLIST_NEWER,       /* those of any, the closest major first among equals */
};

/* Those that are in the process or the plan come first, then the machine's. */
struct shortlist *shortlist_begin(struct planner *p, const struct need *need,
                                  const struct libname *name, enum shortlist_kind kind);

/* Returns NULL after the last. */
const struct copy *shortlist_next(struct shortlist *list);

/* Records a verdict on `copy`: why it lost, or with NULL that it won. */
void shortlist_record(struct planner *p, const struct need *need, const struct copy *copy,
                      const char *reason);

/* Records that `copy` lost. Returns whether that makes it the error's candidate. */
bool shortlist_reject(struct planner *p, struct need *need, const struct copy *copy,
                      enum weight weight, const char *reason);

/* siblings.c: Libraries of one family share private interfaces, so come from one installation. */

/* The siblings (struct object) of `name` that are settled already: loaded, planned or asking. */
struct vec siblings_settled(struct planner *p, const struct need *need, const struct libname *name);

/* Why `object` cannot join those, or NULL. */
const char *siblings_objection(struct planner *p, const struct need *need, struct object *object);

/*
 * framework.c: A framework's soname is the framework's file. A process has one object for each
 * soname, and some sonames are the same in several CUDA majors. If a rescue loaded another copy
 * before the framework was imported, the framework would get that one too.
 */

struct framework_copy {
    struct object *file;      /* NULL if no framework has the soname */
    struct object *framework; /* its CUDA library */
};

/*
 * The file that an installed framework would load for a soname, if that framework can run here. A
 * framework's own requests are not bound by this, since it may be its file that needs replacing.
 */
struct framework_copy framework_copy(struct planner *p, const struct libname *name);

/* Whether loading `object` as `name` would take that soname from a framework. */
bool framework_is_displaced(struct planner *p, const char *name, const struct object *object);

/* unversioned.c: Which soname a name such as libcublas.so stands for. */

/* The soname that the evidence shows, or NULL if it leaves several. Looks at no copies. */
const struct libname *unversioned_shown(struct planner *p, const struct need *need);

/* The soname to look for. Sets need->basis, or else returns NULL and fills the error. */
const struct libname *unversioned_meaning(struct planner *p, struct need *need);

/* imports.c: Whether the symbols that an object imports would be there. */

/* "lacks symbol version V" if glibc would refuse what the edge leads to for that, or NULL. */
const char *imports_lacking_version(const struct situation *s, const struct edge *edge);

/* What the needer imports and the edge's library lacks or has changed, in words; or NULL. */
const char *imports_lacking(const struct situation *s, const struct closure *closure,
                            const struct edge *edge);

/*
 * The first import of `object`'s that has no version and that nothing within its reach defines, or
 * NULL. Only those that match one of `patterns` count, unless that is NULL.
 */
const char *imports_undefined(const struct situation *s, const struct closure *closure,
                              struct object *object, const char *patterns);

/* problems.c: Finds what would go wrong if the closure were loaded as it stands. */

/* Whether glibc would fail to load the closure. */
bool problems_stop_glibc(struct planner *p);

/* Whether an extension that does not fit its framework loads only thanks to an earlier rescue. */
bool problems_rescue_lets_misfit_in(struct planner *p);

/* Finds the first new problem: of `remap` and what it needs, or if that is NULL, of any edge. */
bool problems_find(struct planner *p, const struct remap *remap, struct problem *problem);

/* How `object` falls short of a rule's min_version, or NULL. `sure` asks for proof. */
const char *problems_too_old(struct planner *p, const struct section *rule, struct object *object,
                             bool sure);

/*
 * probe.c: Probes. Some programs open several majors to learn which exists: they go on to another
 * after a failure, or abort if two answer. A rescue must not change where they end up.
 */

/* How far to look for the name that a caller gave to dlopen. */
enum reach {
    REACH_NOWHERE,  /* it is a probe */
    REACH_SELECTED, /* it may be one: only that very soname, in TIERS_SELECTED */
    REACH_EVERYWHERE,
};

/* `edge` is the request, and `name` a catalog library's versioned name. */
enum reach probe_reach(const struct situation *s, const struct edge *edge,
                       const struct libname *name);

/* Whether the caller will go on to ask for the soname `other` itself. */
bool probe_goes_on_to(const struct situation *s, const struct edge *edge,
                      const struct libname *other);

/* order.c: The order in which a plan's remaps are loaded. */

/* Fills plan->loads and plan->answer. Returns an edge that closes a cycle, or NULL if none does. */
const struct edge *order_loads(struct planner *p);

/* Appends the load of a file, or of the remap `alias` if that is set, unless the plan has it. */
const struct load *order_add(struct planner *p, struct object *object, const struct remap *alias);

/*
 * shipped.c: A module that fails because a CUDA library from an earlier rescue lacks one of its
 * imports may get the copy that it ships. glibc still gives the soname to the earlier copy. But it
 * binds symbols in the order of the object that was opened, so the module and its own copy are
 * loaded through a generated object that needs both by path.
 */

/* The rescued libraries (struct object) that lack what the request needs, with their siblings. */
struct vec shipped_rivals(const struct planner *failed);

/*
 * `own` has planned the same request in a process without those rivals. Completes that plan and
 * returns true if it can be carried out beside them. Otherwise it may add why to the failed plan.
 */
bool shipped_arrange(struct planner *failed, struct planner *own, const struct vec *rivals);
