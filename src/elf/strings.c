#include "elf/elf.h"

/* Returns whether the file has a table of sections. */
static bool find_section(const struct fs_source *file, const char *wanted, struct elf_range *range)
{
    size_t length = strlen(wanted) + 1;
    Elf64_Ehdr header;

    *range = (struct elf_range){0};
    if (!fs_spans(file, 0, sizeof(header)))
        return false;
    fs_copy(file, 0, sizeof(header), (char *)&header);

    size_t size = header.e_shnum * sizeof(Elf64_Shdr);

    if (!fs_spans(file, header.e_shoff, size) || header.e_shstrndx >= header.e_shnum)
        return false;

    /* Copied, since a tool that edits the file may leave the table unaligned. */
    Elf64_Shdr *sections = arena_take(file->arena, size);

    fs_copy(file, header.e_shoff, size, (char *)sections);

    const Elf64_Shdr *table = &sections[header.e_shstrndx];

    if (!fs_spans(file, table->sh_offset, table->sh_size))
        return false;

    struct elf_span names = {fs_view(file, table->sh_offset, table->sh_size), table->sh_size};

    for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum && !range->size;
         section++) {
        const char *name = elf_at(names, section->sh_name, length, 1);

        if (name && memcmp(name, wanted, length) == 0 &&
            fs_spans(file, section->sh_offset, section->sh_size))
            *range = (struct elf_range){section->sh_offset, section->sh_size};
    }
    return true;
}

struct elf_range elf_section(const struct fs_source *file, const char *name)
{
    struct elf_range range;

    find_section(file, name, &range);
    return range;
}

static size_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void elf_strings(const struct fs_source *file, char buffer[ELF_STRINGS_BUFFER],
                 elf_strings_visitor *visit, void *context)
{
    struct elf_range data;

    if (!find_section(file, ".rodata", &data))
        data.size = file->size;
    buffer[0] = '\0';
    for (uint64_t done = 0; done < data.size; done += ELF_STRINGS_WINDOW) {
        size_t size = least(data.size - done, ELF_STRINGS_WINDOW);
        size_t filled = least(data.size - done, size + ELF_STRINGS_MARGIN);

        fs_copy(file, data.offset + done, filled, buffer + 1);
        memset(buffer + 1 + filled, 0, size + ELF_STRINGS_MARGIN - filled);
        visit(context, buffer + 1, size);
        buffer[0] = buffer[size];
    }
}
