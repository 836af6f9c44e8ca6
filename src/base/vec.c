#include "base/vec.h"

#include <stdlib.h>

#include "base/hash.h"

struct map_entry {
    const char *key;
    uint64_t hash;
    void *value;
};

void vec_push(struct arena *arena, struct vec *vec, const void *item)
{
    if (vec->n == vec->capacity) {
        size_t capacity = vec->capacity ? vec->capacity * 2 : 4;
        void **at = arena_take(arena, capacity * sizeof(*at));

        if (vec->n)
            memcpy(at, vec->at, vec->n * sizeof(*at));
        vec->at = at;
        vec->capacity = capacity;
    }
    vec->at[vec->n++] = (void *)item;
}

void vec_extend(struct arena *arena, struct vec *vec, const struct vec *more)
{
    vec_each(void, item, more)
        vec_push(arena, vec, item);
}

struct vec vec_of(struct arena *arena, const void *item)
{
    struct vec vec = {0};

    if (item)
        vec_push(arena, &vec, item);
    return vec;
}

bool vec_holds(const struct vec *vec, const void *item)
{
    vec_each(const void, other, vec)
        if (other == item)
            return true;
    return false;
}

bool vec_has(const struct vec *vec, const char *text)
{
    vec_each(const char, item, vec)
        if (streq(item, text))
            return true;
    return false;
}

bool vec_add(struct arena *arena, struct vec *vec, const char *text)
{
    if (vec_has(vec, text))
        return false;
    vec_push(arena, vec, text);
    return true;
}

void vec_add_list(struct arena *arena, struct vec *vec, const char *list)
{
    list_each(item, list)
        vec_push(arena, vec, item);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void vec_sort(struct vec *vec)
{
    if (vec->n > 1)
        qsort(vec->at, vec->n, sizeof(*vec->at), compare_strings);
}

static struct map_entry *probe(const struct map *map, const char *key, uint64_t hash)
{
    for (size_t i = hash;; i++) {
        struct map_entry *entry = &map->entries[i & (map->capacity - 1)];

        if (!entry->key || (entry->hash == hash && streq(entry->key, key)))
            return entry;
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map bigger = {.n = map->n, .capacity = map->capacity ? map->capacity * 4 : 16};

    bigger.entries = arena_alloc(arena, bigger.capacity * sizeof(*bigger.entries));
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *probe(&bigger, map->entries[i].key, map->entries[i].hash) = map->entries[i];
    *map = bigger;
}

void **map_slot(struct arena *arena, struct map *map, const char *key)
{
    uint64_t hash = hash_text(key);

    if (map->n * 4 >= map->capacity * 3)
        grow(arena, map);

    struct map_entry *entry = probe(map, key, hash);

    if (!entry->key) {
        *entry = (struct map_entry){arena_dup(arena, key, strlen(key) + 1), hash, NULL};
        map->n++;
    }
    return &entry->value;
}

void *map_get(const struct map *map, const char *key)
{
    return map->n ? probe(map, key, hash_text(key))->value : NULL;
}
