/* The copies that a need may get, best first, and the record of what became of each. */
#pragma once

#include "plan/planner.h"

enum shortlist_kind {
    SHORTLIST_SONAME,      /* the copies of one soname */
    SHORTLIST_ANY_VERSION, /* those of any, the newest first among equals */
    SHORTLIST_NEWER,       /* those of any, the closest major first among equals */
};

/* Those that are in the process or the plan come first, then the machine's. */
struct shortlist *shortlist_begin(struct planner *p, const struct need *need,
                                  const struct libname *name, enum shortlist_kind kind);

/* Returns NULL after the last. */
const struct copy *shortlist_next(struct shortlist *list);

/* Records a verdict on `copy`: why it lost, or with NULL that it won. */
void shortlist_record(struct planner *p, const struct need *need, const struct copy *copy,
                      const char *reason);

/* Records that `copy` lost. Returns whether that makes it the refusal's candidate. */
bool shortlist_reject(struct planner *p, struct need *need, const struct copy *copy,
                      enum weight weight, const char *reason);
