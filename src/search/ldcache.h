/* The loader's cache, /etc/ld.so.cache. Any bytes at all are safe to pass. */
#pragma once

#include "elf/elf.h"

/* Returns the part of the file that is in the current format; empty if there is none. */
struct elf_span ldcache_open(const char *data, size_t size);

/* The path that the cache gives for `name` on this architecture, or NULL. */
const char *ldcache_find(struct elf_span cache, const char *name);

/* Appends the path of each entry whose name begins with `prefix`. */
void ldcache_list(struct arena *arena, struct elf_span cache, const char *prefix,
                  struct vec *paths);
