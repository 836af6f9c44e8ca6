/* What conf/abi.ini knows about putting one soname in the place of another. */
#pragma once

#include "config/catalog.h"

enum abi_policy {
    ABI_UNKNOWN,
    ABI_SUBSTITUTE,
    ABI_OPT_IN,
    ABI_NEVER,
};

struct abi_pair {
    enum abi_policy policy;
    const char *reason; /* for a policy other than ABI_SUBSTITUTE; may be NULL */
    unsigned checked;
    struct vec removed, changed;
};

/*
 * For a pair that the table does not list, the policy is ABI_UNKNOWN, but what differs between any
 * two majors from the one to the other (in either direction) still counts as changed, or as never.
 */
const struct abi_pair *abi_find(struct catalog *catalog, const struct libname *requested,
                                const struct libname *substitute);
