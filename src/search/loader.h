/* What glibc would find, worked out from files. */
#pragma once

#include "search/snapshot.h"

/* The directories that glibc lists for a loaded object (its link map), without repeats. */
void loader_ask(struct arena *arena, void *map, struct vec *before_cache, struct vec *after_cache);

/* Replaces $ORIGIN and $LIB in a path of `object`'s. */
const char *loader_expand(struct machine *machine, const struct snapshot *snapshot,
                          const struct object *object, const char *path);

/* The same for each entry of a search path, appending to `dirs`. An empty entry means ".". */
void loader_split(struct machine *machine, const struct snapshot *snapshot,
                  const struct object *object, const char *path, struct vec *dirs);

/* The directories of `object`'s RUNPATH or RPATH. */
const struct vec *loader_own_dirs(struct machine *machine, const struct snapshot *snapshot,
                                  struct object *object);

/* All that precedes the cache for what `object` (may be NULL) needs, given its loaders' RPATH. */
struct vec loader_dirs_for(struct machine *machine, const struct snapshot *snapshot,
                           struct object *object, const struct vec *inherited);

/* The loaded object that answers to `name`, or NULL. */
struct object *loader_loaded(const struct snapshot *snapshot, const char *name);

/*
 * The file at which a search for `name` through `dirs`, the cache and the system directories
 * would stop. It may be one that glibc cannot load. Without `system`, nothing below those counts.
 */
struct object *loader_find(struct machine *machine, const struct snapshot *snapshot,
                           const struct vec *dirs, bool system, const char *name);

/* What the caller would get for a bare name: a loaded object, a sound file, or NULL. */
struct object *loader_loadable(struct machine *machine, const struct snapshot *snapshot,
                               const char *name);

/* The path of a build of `name` for particular processors, in a subdirectory of `dir`, or NULL. */
const char *loader_variant(struct arena *arena, const char *dir, const char *name);

/* Whether what glibc finds for `name` in `dirs` depends on the processor. */
bool loader_unsure(struct arena *arena, const struct vec *dirs, const char *name);

/* The system directories, each once, that have changed since the cache was written. */
const struct vec *loader_unindexed_dirs(struct machine *machine, const struct snapshot *snapshot);

struct elf_span loader_cache(struct machine *machine);
