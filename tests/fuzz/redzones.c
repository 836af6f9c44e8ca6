/*
 * To AddressSanitizer an arena is one block. Linked with the options in redzones.link, this puts a
 * forbidden gap after each allocation.
 */
#include <sanitizer/asan_interface.h>
#include <string.h>

#include "base/arena.h"

enum {
    GAP = 32
};

__typeof__(arena_take) __real_arena_take, __wrap_arena_take, __wrap_arena_alloc;
__typeof__(arena_trim) __wrap_arena_trim;

void *__wrap_arena_take(struct arena *arena, size_t size)
{
    char *memory = __real_arena_take(arena, size + GAP < size ? size : size + GAP);

    ASAN_POISON_MEMORY_REGION(memory + size, GAP);
    return memory;
}

void *__wrap_arena_alloc(struct arena *arena, size_t size)
{
    return memset(__wrap_arena_take(arena, size), 0, size);
}

void __wrap_arena_trim(struct arena *arena, void *latest, size_t used)
{
    char *end = (char *)latest + used;

    ASAN_POISON_MEMORY_REGION(end, (size_t)(arena->next - end));
}
