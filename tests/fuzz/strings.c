/*
 * elf_strings on a large mapped file, which it reads in windows and drops from memory. The input is
 * text that is laid across a window's edge; what is found must be what a plain search finds.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz.h"

#define PREFIX "libcublas.so."
#define MIB ((size_t)1 << 20)
#define HALF (32 * MIB) /* read at each end of a file of more than twice that */
#define CAPACITY (66 * MIB)

/* Where the file ends and the text begins: at a multiple of 2 MiB, give or take some bytes. */
struct layout {
    uint8_t size, position;
    int8_t size_shift, position_shift;
};

static char *mapped_file(void)
{
    static char *file;

    if (!file) {
        int fd = memfd_create("strings", 0), failed = ftruncate(fd, CAPACITY);

        file = mmap(NULL, CAPACITY, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        assert(!failed && file != MAP_FAILED);
    }
    return file;
}

/* Checks the matches between `at` and `stop` against `found`, from `index` on. */
static size_t expect(const struct vec *found, size_t index, const char *at, const char *stop)
{
    for (; at + strlen(PREFIX) <= stop; at++) {
        if (memcmp(at, PREFIX, strlen(PREFIX)) != 0)
            continue;

        size_t length = 0;

        while (length < 64 && at + length < stop && at[length] > ' ' && at[length] <= '~')
            length++;
        assert(index < found->n && strlen(found->at[index]) == length);
        assert(memcmp(found->at[index], at, length) == 0);
        index++;
    }
    return index;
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

    /* The largest files are slow, so only one value in sixteen asks for one. */
    size_t steps = layout->size < 240 ? 1 + layout->size % 4 : 32 + layout->size % 2;
    size_t size = least(steps * 2 * MIB + layout->size_shift, CAPACITY);
    size_t begin = least((1 + layout->position % steps) * 2 * MIB + layout->position_shift, size);
    size_t end = least(begin + input.size - sizeof(*layout), size);
    size_t gap = size / 2 > HALF ? HALF : size, resume = size / 2 > HALF ? size - HALF : size;
    char *file = mapped_file();
    /* Its header is all zeros: with no sections, the whole file is read. */
    struct elf elf = {.arena = arena, .file = {file, size}};
    struct vec found = {0};

    memcpy(file + begin, layout + 1, end - begin);
    elf_strings(&elf, PREFIX, &found);

    size_t count = expect(&found, 0, file + begin, file + least(end, gap));

    count = expect(&found, count, file + (begin > resume ? begin : resume), file + end);
    assert(count == found.n);
    memset(file + begin, 0, end - begin);
}
