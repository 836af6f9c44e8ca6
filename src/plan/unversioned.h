/* Which soname a name such as libcublas.so stands for. */
#pragma once

#include "plan/planner.h"

/* The soname that the evidence shows, or NULL if it leaves several. Looks at no copies. */
const struct libname *unversioned_shown(struct planner *p, const struct need *need);

/* The soname to look for. Sets need->basis, or else returns NULL and fills the refusal. */
const struct libname *unversioned_meaning(struct planner *p, struct need *need);
