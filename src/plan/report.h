/* A plan in words, for the log and the command alike. */
#pragma once

#include "plan/plan.h"

/* "libcublas.so.11 -> PATH (newer major, 500 symbols checked; for ASKER)"; `asker` may be NULL. */
const char *report_step(struct arena *arena, const struct step *step, const char *asker);

/* "libcudnn.so.8 not replaced by PATH: incompatible ABI" */
const char *report_refusal(const struct plan *plan, const struct refusal *refusal);

/* "torch 2.11.0 for CUDA 13": a host's library by its package, or else by its path. */
const char *report_host(struct machine *machine, struct object *host);

/* One line of the log. */
struct report_line {
    const char *key; /* the same whenever the cause is; the advice in `text` may change */
    const char *text;
};

/*
 * A struct report_line for each caution and refusal, the last ending in the command to run.
 * Unless `all`, there are none if nothing is worth a place in a program's log.
 */
struct vec report_trouble(const struct plan *plan, bool all);

/* Logs those lines, and at the debug level the verdicts and whatever else there is to say. */
void report_log_trouble(const struct plan *plan, const struct log *log);

/* A struct report_line for each step. */
struct vec report_steps(const struct plan *plan);
