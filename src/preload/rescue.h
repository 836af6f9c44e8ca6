/* Plans for one request in the running process, and carries the plan out. */
#pragma once

#include "plan/request.h"
#include "preload/live.h"

/* What is to happen to the request next. */
enum ruling {
    RULING_LEAVE,          /* give glibc the request as it is */
    RULING_OPEN,           /* give it `name` instead */
    RULING_DONE,           /* the result is `handle` */
    RULING_WILL_FAIL,      /* it is expected to fail: on the file `path`, or for want of any */
    RULING_RESCUED_BEFORE, /* it would succeed only through an earlier rescue of the name */
    RULING_PLAN,           /* the failure may be the shim's to mend */
};

struct rescue {
    struct arena arena; /* the caller frees it */
    const char *file;
    int mode;
    struct link_map *caller;
    bool direct, enforce; /* see struct request, and MEND_WRONG_COPIES */
    const char *unfound;  /* see struct request */
    struct vec python_path;
    struct script script;

    /* Set by the functions below. */
    enum ruling ruling;
    void *handle;
    const char *name;        /* lasts as long as the process */
    const char *path;        /* the file that glibc is expected to fail on, or NULL */
    const char *explanation; /* why the request will fail, a line for each cause; or NULL */
    bool from_bridge;        /* the caller speaks for interpreted code */

    struct machine *machine; /* private */
};

/* Each of these takes a struct rescue, needs the loader's lock, and sets the ruling. */

/* Before glibc has tried: anything but RULING_PLAN. */
void rescue_look_ahead(void *rescue);

/* After a failure, or RULING_RESCUED_BEFORE: RULING_LEAVE or RULING_PLAN. */
void rescue_triage(void *rescue);

/* Then, after a failure: RULING_LEAVE, RULING_OPEN or RULING_DONE. */
void rescue_after_failure(void *rescue);

/* Or after RULING_RESCUED_BEFORE, the same: a probe must fail as it would have, and a host's
 * extension gets the host's copy. */
void rescue_reconsider(void *rescue);
