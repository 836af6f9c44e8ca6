/* Plans for one request in the running process, and carries the plan out. */
#pragma once

#include "preload/live.h"

struct rescue {
    const char *file;
    int mode;
    struct link_map *caller;
    bool failed, enforce; /* see struct snapshot */
    const char *unfound;
    bool by_hand; /* through cudashim_load, whose user wants every reason */

    /* What to give dlopen now: `file`, or a lasting string. */
    const char *name;
    /* Or, if glibc has not failed yet: the file that it is expected to fail on. In the arena. */
    const char *confirm;
    /*
     * Why the request will fail, a line for each cause; NULL if no reason is known. In the
     * arena.
     */
    const char *refusal;
};

/* Needs the loader's lock, and an arena that is not running a job. */
void rescue_run(struct arena *arena, struct rescue *rescue);
