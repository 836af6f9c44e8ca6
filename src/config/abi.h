/* What conf/abi.ini knows about putting one soname in the place of another. */
#pragma once

#include "config/catalog.h"

struct abi_pair {
    enum abi_policy policy;
    const char *reason; /* for ABI_OPT_IN and ABI_NEVER */
    unsigned checked;
    struct vec removed, changed; /* functions */
    struct vec filters;          /* struct alias_filter, without a provider */
};

/*
 * For a pair that the table does not list, the policy is ABI_UNKNOWN, but what differs between any
 * two majors from the one to the other (in either direction) still counts as changed, or as never.
 */
const struct abi_pair *abi_find(struct machine *machine, const struct libname *requested,
                                const struct libname *substitute);

/* The step from one soname of a library to the next, and the side of it that a caller is on. */
struct abi_boundary {
    const struct libname *older, *newer;
    bool before;
};

/*
 * The boundaries (struct abi_boundary) of which the keys of `functions` show a side: they include
 * functions that were removed there, or ones that were added, and not both.
 */
struct vec abi_boundaries(struct machine *machine, const struct map *functions);
