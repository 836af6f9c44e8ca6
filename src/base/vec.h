/* Lists and string-keyed maps of pointers, held in an arena. Both start zero-initialised. */
#pragma once

#include <stdint.h>

#include "base/arena.h"

struct vec {
    void **at;
    size_t n, capacity;
};

/* Runs the next statement with `item` set to each element, those added meanwhile included. */
#define vec_each(type, item, vec)                                                                  \
    for (type * item, *item##_i = NULL; /* NOLINT(bugprone-macro-parentheses): a declaration */    \
         (uintptr_t)item##_i < (vec)->n && ((item) = (vec)->at[(uintptr_t)item##_i], true);        \
         item##_i = (void *)((uintptr_t)item##_i + 1))

void vec_push(struct arena *arena, struct vec *vec, const void *item);
void vec_extend(struct arena *arena, struct vec *vec, const struct vec *more);

/* For lists of strings. */
bool vec_has(const struct vec *vec, const char *text);
/* Appends `text` unless it is there already; returns whether it was new. */
bool vec_add(struct arena *arena, struct vec *vec, const char *text);
void vec_sort(struct vec *vec);

struct map {
    struct map_entry *entries;
    size_t n, capacity;
};

/*
 * Returns where the value for `key` is kept, which holds NULL for a new key. The key is copied. The
 * address is good until the next call.
 */
void **map_slot(struct arena *arena, struct map *map, const char *key);

/* Returns the value for `key`, or NULL. */
void *map_get(const struct map *map, const char *key);
