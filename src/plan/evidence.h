/* What shows the CUDA generation, or the major, that an asker has in mind. */
#pragma once

#include "plan/asker.h"

/* The strongest first. */
enum sign {
    SIGN_LINKS,            /* what the asker links */
    SIGN_NAMES,            /* the sonames among its strings */
    SIGN_FUNCTIONS,        /* the functions among its strings */
    SIGN_REFUSED,          /* the versions that it has been refused */
    SIGN_PACKAGE,          /* its package's name and requirements */
    SIGN_LOADED_HOST,      /* the host that is loaded */
    SIGN_PROGRAM,          /* what the rest of the process links, or has loaded */
    SIGN_ENVIRONMENT_HOST, /* the host that is installed */
    SIGN_TOOLKIT,          /* the toolkit that the user selected */
    SIGN_COUNT,
};

/* What one sign shows. */
struct evidence {
    struct vec sonames;   /* the library is one of these; empty if it does not show that */
    uint64_t generations; /* or else of one of these generations; 0 if it does not show that */
};

/* What `sign` shows about `library` for the asker of `edge`. */
struct evidence evidence_of(const struct situation *s, const struct edge *edge,
                            const struct library *library, enum sign sign);

/* How to say that a soname was chosen by `sign`. */
const char *evidence_basis(enum sign sign);

/* The one of a set of generations that the signs show, or 0. Reads no more of them than it must. */
unsigned evidence_generation(const struct situation *s, const struct edge *edge,
                             const struct library *library, uint64_t among);

/* The library's sonames that the request's caller can load without help. */
struct vec evidence_loadable(const struct situation *s, const struct library *library);

/* The library's sonames in the toolkit that a variable selects. */
struct vec evidence_selected(const struct situation *s, const struct library *library);
