/* The part of glibc's search that depends on the processor. */
#pragma once

#include "base/fs.h"

/* What $PLATFORM stands for. */
const char *hwcaps_platform(void);

/* glibc's preference for a subdirectory of glibc-hwcaps: higher wins, and 0 is not searched. */
unsigned hwcaps_rank(const char *subdirectory);

/* The path of the build of `name` below `dir`/glibc-hwcaps that glibc would take, or NULL. */
const char *hwcaps_variant(struct arena *arena, const char *dir, const char *name);

/* A build in a subdirectory that a glibc before 2.37 may or may not take, or NULL. */
const char *hwcaps_legacy_variant(struct arena *arena, const char *dir, const char *name);

/* Whether `dir` has subdirectories of either kind. For one thread at a time. */
bool hwcaps_has_variants(struct arena *arena, const char *dir);
