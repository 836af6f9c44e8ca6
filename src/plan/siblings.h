/* Siblings: libraries of one family share private interfaces, so come from one installation. */
#pragma once

#include "plan/planner.h"

/* The siblings (struct object) of `name` that are settled already: loaded, planned or asking. */
struct vec siblings_settled(struct planner *p, const struct need *need, const struct libname *name);

/* Why `object` cannot join those, or NULL. */
const char *siblings_objection(struct planner *p, const struct need *need, struct object *object);
