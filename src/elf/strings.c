#include "elf/elf.h"

struct range {
    uint64_t offset, size;
};

static struct range constant_data(const struct fs_source *file)
{
    const struct range whole = {0, file->size};
    Elf64_Ehdr header;

    if (!fs_spans(file, 0, sizeof(header)))
        return whole;
    fs_copy(file, 0, sizeof(header), (char *)&header);

    size_t size = header.e_shnum * sizeof(Elf64_Shdr);

    if (!fs_spans(file, header.e_shoff, size) || header.e_shstrndx >= header.e_shnum)
        return whole;

    /* Copied, since a tool that edits the file may leave the table unaligned. */
    Elf64_Shdr *sections = arena_take(file->arena, size);

    fs_copy(file, header.e_shoff, size, (char *)sections);

    const Elf64_Shdr *table = &sections[header.e_shstrndx];

    if (!fs_spans(file, table->sh_offset, table->sh_size))
        return whole;

    struct elf_span names = {fs_view(file, table->sh_offset, table->sh_size), table->sh_size};

    for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum; section++) {
        const char *name = elf_at(names, section->sh_name, sizeof(".rodata"), 1);

        if (name && memcmp(name, ".rodata", sizeof(".rodata")) == 0 &&
            fs_spans(file, section->sh_offset, section->sh_size))
            return (struct range){section->sh_offset, section->sh_size};
    }
    return (struct range){0, 0};
}

static size_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

void elf_strings(const struct fs_source *file, char buffer[ELF_STRINGS_BUFFER],
                 elf_strings_visitor *visit, void *context)
{
    struct range data = constant_data(file);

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
