/* Tells a broken package from an optional part of a working one. */
#pragma once

#include "cli/check/findings.h"

/* Fills the unit's `build`. */
void relevance_describe_build(struct findings *findings, struct unit *unit,
                              const struct object *file);

/* Sets the `relevance` of each struct unit, and what their groups know of themselves. */
void relevance_decide(struct arena *arena, const struct vec *units);

/* Whether there is a remedy for each thing that is broken in the unit. */
bool relevance_is_mendable(const struct unit *unit);

/* The severity to report an observation with. */
enum severity relevance_of(const struct unit *unit, const struct observation *observation);
