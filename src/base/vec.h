/* Lists and string-keyed maps of pointers, held in an arena. Both start zero-initialised. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "base/arena.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

static inline bool streq(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

struct vec {
    void **at;
    size_t n, capacity;
};

/* Runs the next statement with `item` set to each element, those added meanwhile included. */
#define vec_each(type, item, vec)                                                                  \
    for (type * item, *item##_i = NULL; /* NOLINT(bugprone-macro-parentheses): a declaration */    \
         (uintptr_t)item##_i < (vec)->n && ((item) = (vec)->at[(uintptr_t)item##_i], true);        \
         item##_i = (void *)((uintptr_t)item##_i + 1))

/* Appends one item, or all of another list's. */
void vec_push(struct arena *arena, struct vec *vec, const void *item);
void vec_extend(struct arena *arena, struct vec *vec, const struct vec *more);

/* A list of one item, or of none if `item` is NULL. */
struct vec vec_of(struct arena *arena, const void *item);

/* Whether this very pointer is an item. */
bool vec_holds(const struct vec *vec, const void *item);

/* Whether a list of strings has one equal to `text`. */
bool vec_has(const struct vec *vec, const char *text);
/* Appends `text` unless it is there already; returns whether it was new. */
bool vec_add(struct arena *arena, struct vec *vec, const char *text);
/* Sorts strings by their bytes. */
void vec_sort(struct vec *vec);

/* A constant list: strings that follow each other, each with its terminator, up to "". */
#define list_each(item, list)                                                                      \
    for (const char *item = (list); *(item); /* NOLINT(bugprone-macro-parentheses) */              \
         (item) += strlen(item) + 1)

/* Appends the strings of such a list. */
void vec_add_list(struct arena *arena, struct vec *vec, const char *list);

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
