/*
 * elf_strings on a file of several windows. The input is text that is laid across a window's edge;
 * each window and its margins must hold what the file has there.
 */
#include "elf/elf.h"
#include "fuzz.h"

enum {
    STEP = ELF_STRINGS_WINDOW
};

/* Where the file ends and the text begins: at a multiple of STEP, give or take some bytes. */
struct layout {
    uint8_t size;
    int8_t size_shift;
    uint8_t position;
    int8_t position_shift;
};

/* `at` is the next byte to be shown, in a copy of the file that has zeros before and after it. */
struct progress {
    const char *at, *end;
};

static void compare(void *context, const char *window, size_t size)
{
    struct progress *progress = context;

    assert(size && size <= (size_t)(progress->end - progress->at));
    assert(memcmp(window - 1, progress->at - 1, 1 + size + ELF_STRINGS_MARGIN) == 0);
    progress->at += size;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    const struct layout *layout = elf_element(input, 0, struct layout);

    if (!layout)
        return;

    size_t steps = 1 + layout->size % 4, size = steps * STEP + layout->size_shift;
    size_t begin = least((1 + layout->position % steps) * STEP + layout->position_shift, size);
    char *file = arena_take(arena, size);
    char *padded = arena_alloc(arena, 1 + size + ELF_STRINGS_MARGIN);
    struct progress progress = {padded + 1, padded + 1 + size};

    /* Its header is all zeros: with no sections, the whole file is shown. */
    memset(file, 'x', size);
    memset(file, 0, sizeof(Elf64_Ehdr));
    memcpy(file + begin, layout + 1, least(input.size - sizeof(*layout), size - begin));
    memcpy(padded + 1, file, size);
    elf_strings(&(struct fs_source){arena, "fuzz", file, size}, (char[ELF_STRINGS_BUFFER]){0},
                compare, &progress);
    assert(progress.at == progress.end);
}
