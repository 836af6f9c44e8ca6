/* A problem: what would go wrong at one edge of a closure. */
#pragma once

#include "search/process.h"

enum problem_kind {
    PROBLEM_MISSING,
    PROBLEM_UNLOADABLE,   /* glibc stops at a file that it cannot load */
    PROBLEM_LACKING,      /* the copy found lacks a version or an import */
    PROBLEM_TOO_OLD,      /* it is below min_version */
    PROBLEM_STRANGER,     /* it is from another installation than its sibling */
    PROBLEM_WRONG_FILE,   /* it is a stub, or from another driver */
    PROBLEM_ALIAS,        /* it is an alias on disk, and a real copy may have come since */
    PROBLEM_HOST_WHEEL,   /* a host that is left to fail would take its wheel's copy instead */
    PROBLEM_HOST_SONAME,  /* an installed framework has another file for that soname */
    PROBLEM_HOST_HANDLE,  /* it is not the library from which a host's handles come */
    PROBLEM_UNDEFINED,    /* an import that nothing defines */
    PROBLEM_HOST_STRUCT,  /* an extension would misread a struct that its host hands it */
    PROBLEM_HOST_RELEASE, /* an extension imports what this release of its host lacks */
    PROBLEM_LIMIT,
};

struct problem {
    enum problem_kind kind;
    const struct edge *edge;
    struct object *found; /* the copy that glibc would take, or NULL */
    const char *text;     /* what is wrong with that copy, to follow its path; NULL without one */
    bool loads;           /* glibc would not notice */
    struct object *host;  /* for the problems of hosts: the host's library */
};

/* Whether a later release of the same library is what it takes. */
static inline bool problem_is_outdated_copy(const struct problem *problem)
{
    return problem->kind == PROBLEM_LACKING || problem->kind == PROBLEM_TOO_OLD;
}

/* Whether the fault is the needer's own, so that no copy of anything can solve it. */
static inline bool problem_is_beyond_copies(const struct problem *problem)
{
    return problem->kind == PROBLEM_UNDEFINED || problem->kind == PROBLEM_HOST_STRUCT ||
           problem->kind == PROBLEM_HOST_RELEASE || problem->kind == PROBLEM_LIMIT;
}
