/* Asks the planner about one dlopen in the running process. Nothing is loaded here. */
#pragma once

#include "preload/live.h"
#include "preload/loads.h"

struct question {
    struct arena arena; /* holds the answers too; the caller frees it */
    const char *file;
    int mode;
    struct link_map *caller;
    bool direct, enforce; /* see struct request, and MEND_WRONG_COPIES */
    const char *unfound;  /* see struct request */

    /* Private. */
    struct vec python_path;
    struct script script;
    struct machine *machine;
};

enum ruling {
    RULING_LEAVE,     /* give glibc the request as it is */
    RULING_OPEN,      /* give it `name` instead, which lasts as long as the process */
    RULING_LOAD,      /* carry out `loads` */
    RULING_WILL_FAIL, /* glibc is expected to fail: on the file `name`, or if NULL for want of any
                       */
};

struct answer {
    enum ruling ruling;
    const char *name;
    struct loads *loads;
    const char *explanation; /* why the request will fail, a line for each cause; or NULL */
};

/*
 * Whether the request may be the shim's to deal with. If it is, and Python code made it, this reads
 * that code's frames for the next consultation.
 */
bool consult_is_worthwhile(struct question *question);

/* Plans under the loader's lock, and logs any refusal. */
struct answer consult(struct question *question, enum attempt attempt);
