/* Carries out a plan's loads. */
#pragma once

#include "plan/plan.h"

/* Zero-initialise. */
struct loads {
    void *handle;            /* the request's, or NULL if glibc is to be given the request again */
    const char *explanation; /* why a load failed, or NULL */

    /* Private. */
    struct arena *arena;
    struct log log;
    const char *name;
    int mode;
    struct vec actions, sonames;
};

/*
 * Makes every generated object before anything is loaded, and copies all that it needs of the plan.
 * Returns why one cannot be made, or NULL. Needs the loader's lock.
 */
const char *loads_prepare(struct loads *loads, const struct plan *plan, const struct log *log);

/*
 * Loads each in turn, logs the steps, and closes the generated objects. `mode` is the request's.
 *
 * Not for use under the loader's lock, or on the planner's stack: another wrapper of dlopen may
 * take a lock of its own first, and constructors need the stack that they would have had.
 */
void loads_run(struct loads *loads, int mode);

/* Closes the generated objects without loading them. */
void loads_close(struct loads *loads);

/* Logs that `name` was not rescued, and returns that line. */
const char *loads_report_error(struct arena *arena, const struct log *log, const char *name,
                               const char *error);
