/* Headers and the dynamic section. */
#include "elf/elf.h"

#include "base/text.h"

const void *elf_at(struct elf_span span, uint64_t offset, uint64_t size, size_t alignment)
{
    if (!span.data || offset > span.size || size > span.size - offset)
        return NULL;
    return ((uintptr_t)span.data + offset) & (alignment - 1) ? NULL : span.data + offset;
}

const char *elf_name(const struct elf *elf, uint64_t offset)
{
    return elf_at(elf->strings, offset, 1, 1);
}

/* Where a dynamic section's tables lie. */
struct layout {
    struct {
        struct elf_span *span;
        uint64_t address, size; /* `size` is UNSTATED for most */
    } tables[9];
    size_t count;
};

#define UNSTATED UINT64_MAX

static struct elf_span *table_for(struct elf *elf, int64_t tag)
{
    switch (tag) {
    case DT_STRTAB:
        return &elf->strings;
    case DT_SYMTAB:
        return &elf->symbols;
    case DT_VERSYM:
        return &elf->versym;
    case DT_GNU_HASH:
        return &elf->gnu_hash;
    case DT_HASH:
        return &elf->sysv_hash;
    case DT_VERDEF:
        return &elf->verdef;
    case DT_VERNEED:
        return &elf->verneed;
    case DT_RELA:
        return &elf->rela;
    case DT_JMPREL:
        return &elf->jmprel;
    default:
        return NULL;
    }
}

static void read_flags(struct elf *elf, uint64_t flags)
{
    elf->executable |= (flags & DF_1_PIE) != 0;
    elf->nodeflib = flags & DF_1_NODEFLIB;
    elf->noopen = flags & DF_1_NOOPEN;
    elf->binds_now = flags & DF_1_NOW;
}

/* Returns false if the section has no end, or names more tables than there are. */
static bool read_layout(struct elf *elf, struct elf_span dynamic, struct layout *layout)
{
    uint64_t strings_size = 0, rela_size = 0, jmprel_size = 0;
    const Elf64_Dyn *entry;

    layout->count = 0;
    for (size_t i = 0; (entry = elf_element(dynamic, i, Elf64_Dyn)) && entry->d_tag; i++) {
        struct elf_span *table = table_for(elf, entry->d_tag);
        uint64_t value = entry->d_un.d_val;

        if (table && layout->count == ARRAY_SIZE(layout->tables))
            return false;
        if (table) {
            layout->tables[layout->count].span = table;
            layout->tables[layout->count++].address = value;
        } else if (entry->d_tag == DT_STRSZ) {
            strings_size = value;
        } else if (entry->d_tag == DT_RELASZ) {
            rela_size = value;
        } else if (entry->d_tag == DT_PLTRELSZ) {
            jmprel_size = value;
        } else if (entry->d_tag == DT_RELACOUNT) {
            elf->relative_count = value;
        } else if (entry->d_tag == DT_FLAGS_1) {
            read_flags(elf, value);
        }
    }
    for (size_t i = 0; i < layout->count; i++) {
        const struct elf_span *table = layout->tables[i].span;

        layout->tables[i].size = UNSTATED;
        if (table == &elf->strings)
            layout->tables[i].size = strings_size;
        else if (table == &elf->rela)
            layout->tables[i].size = rela_size;
        else if (table == &elf->jmprel)
            layout->tables[i].size = jmprel_size;
    }
    return entry;
}

/* Points the tables into an object that glibc has loaded. */
static bool view_loaded(struct elf *elf, const Elf64_Dyn *dynamic)
{
    struct layout layout;

    if (!read_layout(elf, (struct elf_span){(const char *)dynamic, PTRDIFF_MAX}, &layout))
        return false;
    for (size_t i = 0; i < layout.count; i++) {
        struct elf_span *table = layout.tables[i].span;
        uint64_t address = layout.tables[i].address, size = layout.tables[i].size;

        /* glibc adds the bias in place, except to the version tables and in read-only sections. */
        if (table == &elf->verdef || table == &elf->verneed || address < elf->bias)
            address += elf->bias;
        *table = (struct elf_span){(const char *)address, size == UNSTATED ? PTRDIFF_MAX : size};
    }
    return elf->strings.size;
}

/*
 * Brings in the tables of one segment: from the first to the end of the last. A table of unstated
 * size extends to the end of those. Returns false if one overruns the segment.
 */
static bool view_segment(const struct fs_source *file, const Elf64_Phdr *segment,
                         const struct layout *layout)
{
    uint64_t begin = UINT64_MAX, last = 0, end = 0;
    bool open_ended = false;

    for (size_t i = 0; i < layout->count; i++) {
        uint64_t at = layout->tables[i].address - segment->p_vaddr, size = layout->tables[i].size;

        if (at >= segment->p_filesz || !size)
            continue;
        if (size != UNSTATED && size > segment->p_filesz - at)
            return false;
        if (size != UNSTATED && at + size > end)
            end = at + size;
        if (at >= last) {
            last = at;
            open_ended = size == UNSTATED;
        }
        begin = at < begin ? at : begin;
    }
    if (begin == UINT64_MAX)
        return true;
    end = open_ended ? segment->p_filesz : end;

    const char *data = fs_view(file, segment->p_offset + begin, end - begin);

    for (size_t i = 0; i < layout->count; i++) {
        uint64_t at = layout->tables[i].address - segment->p_vaddr, size = layout->tables[i].size;

        if (at < segment->p_filesz && size)
            *layout->tables[i].span =
                (struct elf_span){data + (at - begin), size == UNSTATED ? end - at : size};
    }
    return true;
}

static bool read_names(struct elf *elf, const Elf64_Dyn *entry)
{
    for (; entry->d_tag; entry++) {
        const char *name = elf_name(elf, entry->d_un.d_val);

        if (entry->d_tag == DT_NEEDED || entry->d_tag == DT_FILTER)
            vec_push(elf->arena, &elf->needed, name);
        else if (entry->d_tag == DT_SONAME)
            elf->soname = name;
        else if (entry->d_tag == DT_RPATH)
            elf->rpath = name;
        else if (entry->d_tag == DT_RUNPATH)
            elf->runpath = name;
        else
            continue;
        if (!name)
            return false;
    }
    if (elf->runpath)
        elf->rpath = NULL; /* glibc ignores it then. */
    return true;
}

static enum elf_status check_header(struct elf_span file)
{
    const Elf64_Ehdr *header = elf_element(file, 0, Elf64_Ehdr);

    if (!file.size)
        return ELF_EMPTY;
    if (file.size < SELFMAG || memcmp(file.data, ELFMAG, SELFMAG) != 0)
        return ELF_NOT_ELF;
    if (!header)
        return ELF_TRUNCATED;
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != ELF_MACHINE)
        return ELF_FOREIGN;
    if (header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_version != EV_CURRENT)
        return ELF_MALFORMED;
    if (header->e_type != ET_DYN && header->e_type != ET_EXEC)
        return ELF_STATIC;
    return header->e_phentsize == sizeof(Elf64_Phdr) ? ELF_OK : ELF_MALFORMED;
}

static bool read_dynamic(struct elf *elf, const struct fs_source *file, const Elf64_Phdr *segments,
                         size_t count, const Elf64_Phdr *segment)
{
    struct elf_span dynamic = {fs_view(file, segment->p_offset, segment->p_filesz),
                               segment->p_filesz};
    struct layout layout;

    if (!read_layout(elf, dynamic, &layout))
        return false;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && !view_segment(file, &segments[i], &layout))
            return false;
    /* With its last byte zero, every offset within the string table starts a string. */
    return elf->strings.size && !elf->strings.data[elf->strings.size - 1] &&
           read_names(elf, (const void *)dynamic.data);
}

enum elf_status elf_read(struct elf *elf, const struct fs_source *file)
{
    enum {
        HEAD_SIZE = sizeof(Elf64_Ehdr) + 14 * sizeof(Elf64_Phdr) /* as a rule, all the headers */
    };
    const struct elf blank = {.arena = file->arena, .file_size = file->size};
    size_t head_size = file->size < HEAD_SIZE ? file->size : HEAD_SIZE;
    struct elf_span head = {fs_view(file, 0, head_size), head_size};
    enum elf_status status = check_header(head);

    *elf = blank;
    if (status != ELF_OK)
        return status;

    const Elf64_Ehdr *header = (const void *)head.data;
    size_t count = header->e_phnum, size = count * sizeof(Elf64_Phdr);

    if (!fs_spans(file, header->e_phoff, size) || header->e_phoff % 8)
        return ELF_TRUNCATED;

    const Elf64_Phdr *segments = elf_at(head, header->e_phoff, size, 8), *dynamic = NULL;

    if (!segments)
        segments = (const void *)fs_view(file, header->e_phoff, size);
    elf->executable = header->e_type == ET_EXEC;
    elf->executable_stack = ELF_MACHINE == EM_X86_64; /* Unless it says otherwise. */
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_GNU_STACK)
            elf->executable_stack = segment->p_flags & PF_X;
        if (!segment->p_filesz || (segment->p_type != PT_LOAD && segment->p_type != PT_DYNAMIC))
            continue;
        /* glibc would map it and die of SIGBUS. */
        if (!fs_spans(file, segment->p_offset, segment->p_filesz))
            return ELF_TRUNCATED;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = segment;
    }
    if (!dynamic)
        return ELF_STATIC;
    if (!read_dynamic(elf, file, segments, count, dynamic)) {
        *elf = blank;
        return ELF_MALFORMED;
    }
    return elf->executable && !elf->needed.n ? ELF_STATIC : ELF_OK;
}

void elf_view(struct elf *elf, struct arena *arena, uintptr_t bias, const Elf64_Dyn *dynamic)
{
    *elf = (struct elf){.arena = arena, .bias = bias};
    if (!view_loaded(elf, dynamic) || !read_names(elf, dynamic))
        *elf = (struct elf){.arena = arena};
}

const char *elf_status_text(enum elf_status status)
{
    switch (status) {
    case ELF_OK:
        break;
    case ELF_EMPTY:
        return "empty, or not a regular file";
    case ELF_NOT_ELF:
        return "not an ELF file";
    case ELF_FOREIGN:
        return "built for another architecture";
    case ELF_TRUNCATED:
        return "truncated";
    case ELF_STATIC:
        return "not dynamically linked";
    case ELF_MALFORMED:
        return "a damaged ELF file";
    }
    return NULL;
}

bool elf_is_source(const struct elf *file, const struct elf *loaded)
{
    return file->strings.size && file->strings.size == loaded->strings.size &&
           memcmp(file->strings.data, loaded->strings.data,
                  file->strings.size < 4096 ? file->strings.size : 4096) == 0;
}

bool elf_loaded_has(uintptr_t bias, const Elf64_Dyn *dynamic, int64_t tag, const char *name)
{
    struct elf elf = {.bias = bias};

    if (!dynamic || !view_loaded(&elf, dynamic))
        return false;
    for (; dynamic->d_tag; dynamic++)
        if (dynamic->d_tag == tag && streq(elf.strings.data + dynamic->d_un.d_val, name))
            return true;
    return false;
}

bool elf_loaded_needs(uintptr_t bias, const Elf64_Dyn *dynamic, bool (*test)(const char *name))
{
    struct elf elf = {.bias = bias};

    if (!dynamic || !view_loaded(&elf, dynamic))
        return false;
    for (; dynamic->d_tag; dynamic++)
        if (dynamic->d_tag == DT_NEEDED && test(elf.strings.data + dynamic->d_un.d_val))
            return true;
    return false;
}

bool elf_loaded_imports(uintptr_t bias, const Elf64_Dyn *dynamic, const char *name)
{
    struct elf elf = {.bias = bias, .executable = true};

    return view_loaded(&elf, dynamic) && elf_imports_name(&elf, name);
}
