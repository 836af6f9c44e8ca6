/* Carries out a plan's loads. */
#pragma once

#include "plan/plan.h"

/* Zero-initialise. */
struct loads {
    const char *answer; /* the path of plan.answer, or NULL */
    void *handle;       /* for that, once it is open */
    bool answer_failed; /* the error is from opening that, not from an earlier load */

    /* Private. */
    struct arena *arena;
    struct vec actions;
    bool stay_first;
};

/*
 * Makes every alias and scope before anything is loaded, and copies all that it needs of the plan.
 * Returns why one cannot be made, or NULL.
 */
const char *loads_prepare(struct loads *loads, const struct plan *plan, const struct log *log);

/*
 * Releases the arena's mappings, which ends the plan, then loads each in turn and logs the steps.
 * `mode` is the request's. Returns glibc's error, or NULL.
 */
const char *loads_run(struct loads *loads, int mode, const struct log *log);

/* Closes all that the other two have opened but `handle`, even if they were cut short. */
void loads_close(struct loads *loads);
