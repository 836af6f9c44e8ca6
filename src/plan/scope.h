/*
 * Private copies. glibc gives a loaded soname to every later module, so a rescue would displace a
 * later module's own copy. That module is loaded through a scope instead: a generated object that
 * needs, by path, the module and then its own copies, which so precede the earlier one when the
 * module's symbols are bound. Only a global object comes before a scope.
 */
#pragma once

#include "plan/planner.h"

/*
 * Adds the loads that give each edge its object where glibc would take another of `process`'s. If
 * that cannot be done it adds nothing, fills `problem` and returns false.
 */
bool scope_add_loads(struct planner *p, const struct process *process, struct problem *problem);
