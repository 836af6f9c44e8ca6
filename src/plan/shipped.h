/*
 * A module that fails because a CUDA library from an earlier rescue lacks one of its imports may
 * get the copy that it ships. glibc still gives the soname to the earlier copy. But it binds
 * symbols in the order of the object that was opened, so the module and its own copy are loaded
 * through a generated object that needs both by path.
 */
#pragma once

#include "plan/planner.h"

/* The rescued libraries (struct object) that lack what the request needs, with their siblings. */
struct vec shipped_rivals(const struct planner *failed);

/*
 * `own` has planned the same request in a process without those rivals. Completes that plan and
 * returns true if it can be carried out beside them. Otherwise it may add why to the failed plan.
 */
bool shipped_arrange(struct planner *failed, struct planner *own, const struct vec *rivals);
