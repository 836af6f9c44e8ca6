/* Memory and mappings that are released together, and the one way out when they run short. */
#pragma once

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

/* Zero-initialise to create one. */
struct arena {
    struct arena_chunk *chunks;
    struct arena_mapping *mappings;
    char *next;
    size_t room;
    size_t footprint;     /* roughly the resident memory that arena_free would give back */
    bool fixed;           /* `next` and `room` are the caller's buffer, and malloc is forbidden */
    struct arena *parent; /* if set, the arena whose job a failure of this one ends */
    jmp_buf *escape;
    int fd; /* if `holds_fd`: open across an allocation, so arena_fail closes it */
    bool holds_fd;
    int error;           /* why the last arena_run failed, as an errno value */
    const char *subject; /* the file concerned, or NULL */
};

/*
 * Calls job(context). Returns false if the job ended in arena_fail. As in the dynamic loader, a
 * shortage unwinds the whole job: a plan made from part of the facts could be a wrong one.
 * Everything that allocates must run inside this call.
 */
bool arena_run(struct arena *arena, void (*job)(void *), void *context);

/* Abandons the running job. `subject` must live as long as the arena. */
_Noreturn void arena_fail(struct arena *arena, int error, const char *subject);

/* Returns `size` bytes, aligned for any type, not cleared. */
void *arena_take(struct arena *arena, size_t size) __attribute__((returns_nonnull));

/* Returns to the arena all but the first `used` bytes of its latest allocation. */
void arena_trim(struct arena *arena, void *latest, size_t used);

/* Returns `size` cleared bytes. */
void *arena_alloc(struct arena *arena, size_t size) __attribute__((returns_nonnull));

#define arena_new(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Returns a copy of `size` bytes. */
void *arena_dup(struct arena *arena, const void *data, size_t size)
    __attribute__((returns_nonnull));

/* Returns a new `type`, initialised as by a compound literal. */
#define arena_make(arena, type, ...) ((type *)arena_dup(arena, &(type){__VA_ARGS__}, sizeof(type)))

/* Maps `size` bytes of a file read-only, from any `offset`. `path` is for the error. */
const char *arena_map(struct arena *arena, int fd, size_t offset, size_t size, const char *path);

/* Releases the mappings and keeps the memory. */
void arena_unmap(struct arena *arena);

/* Releases everything. The arena can then be used again. */
void arena_free(struct arena *arena);
