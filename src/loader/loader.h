/* Where glibc's loader would find a library, and whether it would load it. */
#pragma once

#include "loader/machine.h"

/*
 * ldcache.c: The loader's cache, /etc/ld.so.cache, in either format. Any bytes at all are safe to
 * pass.
 */

struct ldcache {
    const char *entries;
    size_t count, entry_size;
    struct elf_span strings; /* what the entries' offsets count from */
};

/* `data` is 8-byte aligned. The result has no entries if the file is not a cache. */
struct ldcache ldcache_open(const char *data, size_t size);

/* The path that the cache has for `name`: the build for any processor, if there is one; or NULL. */
const char *ldcache_find(struct arena *arena, const struct ldcache *cache, const char *name);

/* Appends the path of each entry for this architecture whose name begins with `prefix`. */
void ldcache_list(struct arena *arena, const struct ldcache *cache, const char *prefix,
                  struct vec *paths);

/* loader.c: What glibc would find, worked out from files. */

/* The directories that glibc lists for a loaded object (its link map), without repeats. */
void loader_ask(struct arena *arena, void *map, struct vec *before_cache, struct vec *after_cache);

/* Replaces $ORIGIN, $LIB and $PLATFORM in a path of `object`'s, which may be NULL. */
const char *loader_expand(struct machine *machine, const struct process *process,
                          const struct object *object, const char *path);

/* The same for each entry of a search path, appending to `dirs`. An empty entry means ".". */
void loader_split(struct machine *machine, const struct process *process,
                  const struct object *object, const char *path, struct vec *dirs);

/* The directories of `object`'s RUNPATH or RPATH. */
const struct vec *loader_own_dirs(struct machine *machine, const struct process *process,
                                  struct object *object);

/*
 * All that precedes the cache for what `object` needs, given the RPATH that it inherits. Either
 * may be NULL.
 */
struct vec loader_dirs_for(struct machine *machine, const struct process *process,
                           struct object *object, const struct vec *inherited);

/*
 * Whether a loaded object's soname or path is `name`. glibc also knows the names by which it was
 * asked; with `by_file`, the file's name is taken for those.
 */
bool loader_answers_to(const struct object *object, const char *name, bool by_file);

/* The first loaded object that so answers to `name`, or NULL. */
struct object *loader_loaded(const struct process *process, const char *name, bool by_file);

/*
 * The file at which a search for `name` through `dirs`, the cache and the system directories
 * would stop, or NULL. It may be one that glibc cannot load. Without `system`, nothing below the
 * system directories counts.
 */
struct object *loader_find(struct machine *machine, const struct process *process,
                           const struct vec *dirs, bool system, const char *name);

/*
 * Why glibc would not load a file that it finds, to follow "is"; or NULL. It refuses more to
 * dlopen than to an executable that is `starting`.
 */
const char *loader_obstacle(struct machine *machine, const struct process *process,
                            const struct object *file, bool starting);

/* Whether that obstacle is the file's wish for an executable stack. */
bool loader_refuses_stack(const struct object *file);

/*
 * What dlopen would give for a bare name to a caller with these `dirs` (NULL: none of its own): a
 * loaded object, a valid file, or NULL.
 */
struct object *loader_loadable(struct machine *machine, const struct process *process,
                               const struct vec *dirs, const char *name);

/*
 * The path of a build of `name` (or of anything, for "") below `dir` that is for certain
 * processors, or NULL. Whether glibc would take it is left to glibc.
 */
const char *loader_variant(struct fs *fs, const char *dir, const char *name);
const char *loader_variant_in(struct machine *machine, const struct vec *dirs, const char *name);

/* The system directories, each once, that have changed since the cache was written. */
const struct vec *loader_unindexed_dirs(struct machine *machine, const struct process *process);

/* The machine's cache, which has no entries if there is none. */
const struct ldcache *loader_cache(struct machine *machine);
