/* The smallest install that would complete a plan. */
#pragma once

#include "plan/plan.h"

/* One shell command that mends every struct refusal that a package can mend; NULL if none can. */
const char *advice_command(struct machine *machine, const struct snapshot *snapshot,
                           const struct vec *refusals);
