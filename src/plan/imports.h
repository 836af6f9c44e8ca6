/* Whether the symbols that an object imports would be there. */
#pragma once

#include "plan/closure.h"

/* "lacks symbol version V" if glibc would refuse what the edge leads to for that, or NULL. */
const char *imports_lacking_version(const struct situation *s, const struct edge *edge);

/* What the needer imports and the edge's library lacks or has changed, in words; or NULL. */
const char *imports_lacking(const struct situation *s, const struct closure *closure,
                            const struct edge *edge);

/*
 * The first import of `object`'s that has no version and that nothing within its reach defines, or
 * NULL. Only those that match one of `patterns` count, unless that is NULL.
 */
const char *imports_undefined(const struct situation *s, const struct closure *closure,
                              struct object *object, const char *patterns);
