/* The loader's cache, /etc/ld.so.cache, in either format. Any bytes at all are safe to pass. */
#pragma once

#include "elf/elf.h"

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
