/*
 * Private copies. glibc gives a name to the first loaded object that has it, so a rescue would
 * displace a later module's own copy. That copy is loaded by path instead, and put ahead of the
 * earlier one in glibc's list before the module is opened.
 */
#pragma once

#include "plan/planner.h"

/*
 * Returns the edges for which glibc would take another of `process`'s objects. Each then has a
 * step, so that order_loads brings in its own.
 */
struct vec private_displaced(struct planner *p, const struct process *process);

/* Then, once the loads are in order: says which of them must come first by a name. */
void private_put_first(struct planner *p, const struct vec *displaced);

/* Whether a loaded object has the edge's name, but is not the file that is planned for it. */
bool private_is_rival(struct arena *arena, struct object *object, const struct edge *edge);
