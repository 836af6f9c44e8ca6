/* The order in which a plan's steps are loaded. */
#pragma once

#include "plan/planner.h"

/* Fills plan->loads and plan->answer. Returns an edge that closes a cycle, or NULL if none does. */
const struct edge *order_loads(struct planner *p);

/* Appends the load of a file, or of the step `alias` if that is set, unless the plan has it. */
const struct load *order_add(struct planner *p, struct object *object, const struct step *alias);
