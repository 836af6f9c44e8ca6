/* The planner's state, and the three functions that call each other. */
#pragma once

#include "plan/plan.h"
#include "search/copies.h"

struct planner {
    const struct situation *s;
    struct machine *machine;
    struct arena *arena;
    struct plan *plan;
    struct closure *closure; /* for plan->steps as they stand */
    bool helping;            /* the request gets nowhere without this plan or an earlier rescue */
    struct vec settled;      /* names for which PROBLEM_HOST_WHEEL has turned out to be none */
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
    const char *passed_over;    /* see struct step */
    unsigned skipped_tiers;     /* see struct query */
    bool real_copy;             /* a sound copy of that very soname exists */
    enum weight weight;         /* of the candidate in `refusal` */
    struct refusal refusal;     /* as it would be if nothing further passed */
};

/* plan.c: solves the problems of `step` and of what it needs. If one stays, fills `failure`. */
bool plan_complete(struct planner *p, const struct step *step, struct refusal *failure);

/* ladder.c: adds steps that solve the problem, or fills `refusal` and leaves the plan as it was. */
bool ladder_climb(struct planner *p, const struct problem *problem, struct refusal *refusal);

/* candidate.c: makes `copy` a step if it passes, with all that it needs; else records why not. */
bool candidate_try(struct planner *p, struct need *need, const struct copy *copy, enum rung rung);
