/* Tells a broken package from an optional part of a working one. */
#pragma once

#include "cli/check/findings.h"

/* Sets `matters` on each struct unit, and what their groups know of themselves. */
void relevance_decide(struct arena *arena, const struct vec *units);

/* The severity to report an observation with; SEVERITY_COUNT if it is not worth reporting. */
enum severity relevance_of(const struct unit *unit, const struct observation *observation);

/* The key under which a file is an alternative to those that differ in a version alone, or NULL. */
const char *relevance_variant_key(struct findings *findings, const struct unit *unit);
