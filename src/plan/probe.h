/*
 * Probes. Some programs open several majors to learn which exists: they go on to another after a
 * failure, or abort if two answer. A rescue must not change where they end up.
 */
#pragma once

#include "plan/closure.h"

/* How far to look for the name that a caller gave to dlopen. */
enum reach {
    REACH_NOWHERE,  /* it is a probe */
    REACH_SELECTED, /* it may be one: only that very soname, in TIERS_SELECTED */
    REACH_EVERYWHERE,
};

/* `edge` is the request, and `name` a catalog library's versioned name. */
enum reach probe_reach(const struct situation *s, const struct edge *edge,
                       const struct libname *name);

/* Whether the caller will go on to ask for the soname `other` itself. */
bool probe_goes_on_to(const struct situation *s, const struct edge *edge,
                      const struct libname *other);
