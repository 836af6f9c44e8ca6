/* Remedies: the ways out of a refusal, as data. report.h puts them into words. */
#pragma once

#include "plan/installer.h"
#include "plan/plan.h"

enum remedy_kind {
    REMEDY_FETCH,       /* install `fetch`, which has the library `name` */
    REMEDY_REPLACE,     /* replace the package `name`, by the requirement `value`, keeping `keep` */
    REMEDY_OTHER_BUILD, /* get the package `name` in a build for `value` */
    REMEDY_RULE,        /* add to the rule for `name` the line `value` */
    REMEDY_DRIVER,      /* update the driver to `value`, or if that is NULL the GPU */
    REMEDY_CAPABILITY,  /* give the container the driver's capability `value` */
    REMEDY_LIBRARY_PATH, /* set LD_LIBRARY_PATH to `value`, which may be empty */
    REMEDY_UNLIST,       /* take the directory `name` off the loader's path */
    REMEDY_LOAD_FIRST,   /* preload the library at `name` */
    REMEDY_STACK,        /* let glibc make the stack executable */
    REMEDY_LINK,         /* renew the links in the directory `name`, for the program `value` */
    REMEDY_SHIM, /* have the shim at `name` in the process, which is the Python `value` if set */
    REMEDY_RUN,  /* start the program `name` (NULL: any) through `cudashim run` */
};

struct remedy {
    enum remedy_kind kind;
    const char *name, *value, *keep;
    bool alternative;           /* it does in place of the others, at some risk */
    struct installer installer; /* for REMEDY_FETCH and REMEDY_REPLACE */
    struct fetch fetch;
};

/* Appends the struct remedy for one of a plan's refusals or cautions. */
void remedy_add_for_refusal(const struct plan *plan, const struct refusal *refusal,
                            struct vec *remedies);

/* The remedies for all of a plan's refusals. */
struct vec remedy_list(const struct plan *plan);

/* Appends what mends a problem with the copy that glibc finds, without a substitute. */
void remedy_add_for_found(const struct situation *s, const struct problem *problem,
                          struct vec *remedies);

/* Appends the build of `extension`'s package that fits `host`'s, if either has a package. */
void remedy_add_matching_build(const struct situation *s, struct object *extension,
                               struct object *host, struct vec *remedies);

/* A string that is the same for remedies that are. */
const char *remedy_key(struct arena *arena, const struct remedy *remedy);

/* A copy that shares nothing with the original. */
struct remedy *remedy_copy(struct arena *arena, const struct remedy *remedy);
