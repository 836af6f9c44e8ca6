/* What the planner's files share. */
#pragma once

#include "plan/closure.h"
#include "search/copies.h"

struct planner {
    struct machine *machine;
    struct arena *arena;
    const struct snapshot *snapshot;
    struct plan *plan;
    struct closure *closure; /* for plan->steps as they stand */
    unsigned attempts, nesting;
};

struct problem {
    enum problem_kind kind;
    const struct edge *edge;
    const char *text; /* what is wrong with the copy found */
};

/* One problem on its way up the ladder. */
struct need {
    const struct edge *edge;
    const struct libname *name; /* the soname looked for, which rung 3 chooses */
    const struct section *rule; /* what the rules that apply add up to */
    struct object *evidence;    /* the needer or caller, unless it tells nothing */
    const char *basis;
    bool real_copy; /* a sound copy of that very soname exists */
    bool closed;    /* no further rung may be tried */
    int weight;     /* of the candidate in `refusal` */
    struct refusal refusal;
};

/* plan.c */

/* Solves the problems of `step` and of what it needs. If one stays, says so in `failure`. */
bool plan_complete(struct planner *p, const struct step *step, struct refusal *failure);

const struct section *plan_rule(struct planner *p, const char *name, const struct object *needer);

/* ladder.c */

/* Adds steps that solve the problem, or fills `refusal` and leaves the plan as it was. */
bool ladder_climb(struct planner *p, const struct problem *problem, struct refusal *refusal);

/* candidate.c */

/* The copies that `need` may get: first those in the process or the plan, then the machine's. */
struct candidates {
    struct planner *planner;
    struct copies copies;
    struct vec present;
    size_t next_present;
};

struct candidates *candidates_begin(struct planner *p, const struct need *need,
                                    const struct libname *name, bool any_version);
const struct copy *candidates_next(struct candidates *candidates);

/* Makes `copy` a step if it passes every check, with all that it needs; else records why not. */
bool candidate_try(struct planner *p, struct need *need, const struct copy *copy, enum rung rung);

/* How much a lost candidate says: the heaviest is the one to report. */
enum weight {
    WEIGHT_NONE,
    WEIGHT_IRRELEVANT,
    WEIGHT_FLAWED,
    WEIGHT_FORBIDDEN,
    WEIGHT_TRIED,
    WEIGHT_ONE_RULE_AWAY,
};

/* Records that `copy` lost. Returns whether it is now the refusal's candidate. */
bool candidate_reject(struct planner *p, struct need *need, const struct copy *copy,
                      enum weight weight, const char *reason);

/* problems.c */

/* The first problem that is not refused yet: of `step` and what it needs, or with NULL any. */
bool problems_find(struct planner *p, const struct step *step, struct problem *problem);

/* How `object` falls short of a rule's min_version, or NULL. `sure` asks for proof. */
const char *problems_too_old(struct planner *p, const struct section *rule, struct object *object,
                             bool sure);

/* evidence.c */

/* `object`, unless it is NULL or calls dlopen for interpreted code. */
struct object *evidence_source(struct planner *p, struct object *object);

/* The sonames of `name`'s library that `object` links or has among its strings. */
struct vec evidence_sonames(struct planner *p, struct object *object, const struct libname *name);

/* The CUDA generation of `object` (may be NULL), else of the program; 0 if unknown or mixed. */
unsigned evidence_generation(struct planner *p, const struct object *object);

/* Whether the caller is asking which major exists. `other`, unless NULL, counts as loadable. */
bool evidence_of_probe(struct planner *p, const struct need *need, const struct libname *other);

/* siblings.c */

/* The siblings of `name` that are settled already: loaded, planned, or needing it. */
struct vec siblings_settled(struct planner *p, const struct need *need, const struct libname *name);

/* Why `object` cannot join those, or NULL. */
const char *siblings_objection(struct planner *p, const struct need *need, struct object *object);

/* unversioned.c */

/* The sonames that the caller of a ".so" name shows it to mean. */
struct vec unversioned_named(struct planner *p, const struct need *need);

/* The soname for which a ".so" name stands. Sets need->basis, or else fills the refusal. */
const struct libname *unversioned_meaning(struct planner *p, struct need *need);

/* order.c */

/* Fills plan->loads. Returns the edge that closes a cycle which cannot be loaded, or NULL. */
const struct edge *order_loads(struct planner *p);
