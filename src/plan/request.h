/* One thing to be loaded, and the circumstances in which that is asked. */
#pragma once

#include "search/process.h"

/* Set by `cudashim run` for the shim: see MEND_WRONG_COPIES. */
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
    MEND_FAILURES,
    MEND_WRONG_COPIES, /* also loads that succeed with a copy that is known to be wrong */
    REPORT_EVERYTHING, /* and caution against an extension that does not fit its host */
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
    unsigned generation; /* of the caller's package, if that is known otherwise; or 0 */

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
