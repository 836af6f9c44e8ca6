#include "base/arena.h"

#include <errno.h>
#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Below malloc's mmap threshold, so that a short job makes no system call for memory. */
enum {
    CHUNK_SIZE = 48 * 1024,
    MAPPING_FOOTPRINT = 256 * 1024, /* the kernel maps the neighbours of each page that is read */
};

struct arena_chunk {
    struct arena_chunk *next;
    alignas(max_align_t) char data[];
};

struct arena_mapping {
    struct arena_mapping *next;
    void *address;
    size_t size;
};

static size_t aligned(size_t size)
{
    return (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
}

bool arena_run(struct arena *arena, void (*job)(void *), void *context)
{
    jmp_buf *outer = arena->escape;
    jmp_buf escape;

    arena->escape = &escape;
    if (setjmp(escape) != 0) {
        arena->escape = outer;
        return false;
    }
    job(context);
    arena->escape = outer;
    return true;
}

void arena_fail(struct arena *arena, int error, const char *subject)
{
    for (;; arena = arena->parent) {
        if (arena->holds_fd)
            close(arena->fd);
        arena->holds_fd = false;
        if (!arena->parent)
            break;
    }
    arena->error = error;
    arena->subject = subject;
    longjmp(*arena->escape, 1);
}

void *arena_take(struct arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 2)
        arena_fail(arena, ENOMEM, NULL);
    size = aligned(size);
    if (size >= arena->room) {
        size_t room = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        struct arena_chunk *chunk = arena->fixed ? NULL : malloc(sizeof(*chunk) + room);

        if (!chunk)
            arena_fail(arena, ENOMEM, NULL);
        chunk->next = arena->chunks;
        arena->chunks = chunk;
        arena->next = chunk->data;
        arena->room = room;
        arena->footprint += room;
    }
    arena->next += size;
    arena->room -= size;
    return arena->next - size;
}

void arena_trim(struct arena *arena, void *latest, size_t used)
{
    char *end = (char *)latest + aligned(used);

    arena->room += (size_t)(arena->next - end);
    arena->next = end;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return memset(arena_take(arena, size), 0, size);
}

void *arena_dup(struct arena *arena, const void *data, size_t size)
{
    return memcpy(arena_take(arena, size), data, size);
}

const char *arena_map(struct arena *arena, int fd, size_t offset, size_t size, const char *path)
{
    struct arena_mapping *mapping = arena_new(arena, struct arena_mapping);
    size_t lead = offset % (size_t)getpagesize();
    /* Valgrind takes a readable mapping for the start of a load, and aborts at the real one. */
    char *address = mmap(NULL, lead + size, PROT_NONE, MAP_PRIVATE, fd, (off_t)(offset - lead));

    if (address == MAP_FAILED)
        arena_fail(arena, errno, path);
    *mapping = (struct arena_mapping){arena->mappings, address, lead + size};
    arena->mappings = mapping;
    if (mprotect(address, lead + size, PROT_READ) != 0)
        arena_fail(arena, errno, path);
    arena->footprint += size < MAPPING_FOOTPRINT ? size : MAPPING_FOOTPRINT;
    return address + lead;
}

void arena_unmap(struct arena *arena)
{
    for (; arena->mappings; arena->mappings = arena->mappings->next)
        munmap(arena->mappings->address, arena->mappings->size);
}

void arena_free(struct arena *arena)
{
    arena_unmap(arena);
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;

        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){.parent = arena->parent};
}
