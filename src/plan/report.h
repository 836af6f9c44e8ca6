/* A plan in words, for the log and the command alike. */
#pragma once

#include "plan/plan.h"

/* "newer major, 500 symbols checked" */
const char *report_how(struct arena *arena, const struct step *step);

/* "libcublas.so.11 -> PATH (newer major, 500 symbols checked; for libctranslate2.so.3)" */
const char *report_step(struct arena *arena, const struct step *step);

/* "libcudnn.so.8 not replaced by PATH: incompatible ABI" */
const char *report_refusal(struct arena *arena, const struct refusal *refusal);

/* The same, followed by `advice` (may be NULL) and by the rule that would do instead. */
const char *report_remedy(struct arena *arena, const struct refusal *refusal, const char *advice);

/* A line for each refusal; the last has the advice, which covers them all. */
struct vec report_refusals(struct arena *arena, const struct plan *plan, const char *advice);

const char *report_verdict(struct arena *arena, const struct verdict *verdict);

/* A shell command that adds a rule of one key to the user's own. */
const char *report_rule_command(struct arena *arena, const char *name, const char *key,
                                const char *value);
