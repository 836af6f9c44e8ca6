/* Finds what would go wrong if the closure were loaded as it stands. */
#pragma once

#include "plan/planner.h"

/* Whether glibc would fail to load the closure. */
bool problems_stop_glibc(struct planner *p);

/* Whether an extension that does not fit its host loads only thanks to an earlier rescue. */
bool problems_rescue_lets_misfit_in(struct planner *p);

/* The first problem that the plan has not noted yet: of `step` and what it needs, or with NULL any.
 */
bool problems_find(struct planner *p, const struct step *step, struct problem *problem);

/* How `object` falls short of a rule's min_version, or NULL. `sure` asks for proof. */
const char *problems_too_old(struct planner *p, const struct section *rule, struct object *object,
                             bool sure);
