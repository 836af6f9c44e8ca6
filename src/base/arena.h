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

/* Maps a file read-only until arena_free. */
const void *arena_map(struct arena *arena, int fd, size_t size, const char *path);

void arena_free(struct arena *arena);
