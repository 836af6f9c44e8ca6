/* The strings among an object's constant data. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "elf/elf.h"

enum {
    LONGEST = 64,
    WINDOW = 4 << 20,
    HALF_LIMIT = 32 << 20,
};

/* .rodata, which leaves out the device code that makes CUDA binaries large; else the file. */
static struct elf_span constant_data(const struct elf *elf)
{
    const Elf64_Ehdr *header = (const void *)elf->file.data;
    const Elf64_Shdr *sections =
        elf_at(elf->file, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr), 8);

    if (!sections || header->e_shstrndx >= header->e_shnum)
        return elf->file;
    for (const Elf64_Shdr *section = sections; section < sections + header->e_shnum; section++) {
        const char *name =
            elf_at(elf->file, sections[header->e_shstrndx].sh_offset + section->sh_name,
                   sizeof(".rodata"), 1);
        const char *data = elf_at(elf->file, section->sh_offset, section->sh_size, 1);

        if (name && data && memcmp(name, ".rodata", sizeof(".rodata")) == 0)
            return (struct elf_span){data, section->sh_size};
    }
    return (struct elf_span){elf->file.data, 0};
}

/* Drops pages from the resident set. They come back from the file if read again. */
static void release(const char *begin, const char *end)
{
    uintptr_t mask = (uintptr_t)getpagesize() - 1, first = ((uintptr_t)begin + mask) & ~mask;

    madvise((void *)first, ((uintptr_t)end & ~mask) - first, MADV_DONTNEED);
}

static void scan(const struct elf *elf, const char *at, const char *end, const char *prefix,
                 struct vec *found)
{
    size_t prefix_length = strlen(prefix);

    while (at < end) {
        const char *window = at, *stop = end - at > WINDOW + LONGEST ? at + WINDOW : end;
        const char *reach = stop == end ? end : stop + prefix_length - 1;

        while ((at = memmem(at, (size_t)(reach - at), prefix, prefix_length))) {
            size_t length = 0;

            while (length < LONGEST && at + length < end && at[length] > ' ' && at[length] <= '~')
                length++;
            vec_push(elf->arena, found, text_slice(elf->arena, at, length));
            at += prefix_length;
        }
        if (stop - window >= WINDOW / 2)
            release(window, stop);
        at = stop;
    }
}

void elf_strings(const struct elf *elf, const char *prefix, struct vec *found)
{
    struct elf_span data = constant_data(elf);
    const char *end = data.data + data.size;

    if (data.size / 2 <= HALF_LIMIT) {
        scan(elf, data.data, end, prefix, found);
    } else {
        scan(elf, data.data, data.data + HALF_LIMIT, prefix, found);
        scan(elf, end - HALF_LIMIT, end, prefix, found);
    }
}
