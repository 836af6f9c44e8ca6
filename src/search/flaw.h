/* What makes a copy useless, whoever asks for it. */
#pragma once

#include "search/copies.h"

/* Why `copy` must not be loaded, or NULL. */
const char *flaw_find(struct machine *machine, const struct snapshot *snapshot,
                      const struct copy *copy);

/*
 * The flaws of a file that glibc loads all the same: a stub, or one that the driver cannot
 * serve.
 */
const char *flaw_at_run_time(struct machine *machine, const struct snapshot *snapshot,
                             struct object *object);

/* "lacks NAME" for the first of `symbols` that `object` does not export, or NULL. */
const char *flaw_lacking(struct arena *arena, struct object *object, const struct vec *symbols);
