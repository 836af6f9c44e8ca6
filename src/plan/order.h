/* The order in which a plan's steps are loaded. */
#pragma once

#include "plan/planner.h"

/* Fills plan->loads and plan->answer. Returns an edge that closes a cycle, or NULL if none does. */
const struct edge *order_loads(struct planner *p);
