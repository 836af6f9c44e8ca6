/* The way in which a program is to get the shim. */
#pragma once

#include "cli/check/findings.h"

/*
 * Adds that remedy to an observation, unless the process of the plan has the shim already. A load
 * that glibc `would_complete`, and an executable's own libraries, take `run`.
 */
void ways_add_shim(struct findings *findings, struct observation *observation,
                   const struct plan *plan, bool would_complete);
