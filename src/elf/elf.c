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

/* From the address in a dynamic entry to the end of its segment. */
static struct elf_span locate(const struct elf *elf, const Elf64_Dyn *entry)
{
    uint64_t address = entry->d_un.d_ptr;

    if (!elf->file.data) {
        /* glibc adds the bias in place, except to the version tables and in read-only sections. */
        if (entry->d_tag == DT_VERDEF || entry->d_tag == DT_VERNEED || address < elf->bias)
            address += elf->bias;
        return (struct elf_span){(const char *)address, PTRDIFF_MAX};
    }
    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        uint64_t offset = address - segment->p_vaddr;

        if (segment->p_type == PT_LOAD && offset < segment->p_filesz)
            return (struct elf_span){elf->file.data + segment->p_offset + offset,
                                     segment->p_filesz - offset};
    }
    return (struct elf_span){0};
}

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

static bool shorten(struct elf_span *span, uint64_t size)
{
    if (size > span->size)
        return false;
    span->size = size;
    return true;
}

static bool read_tables(struct elf *elf, struct elf_span dynamic)
{
    uint64_t strings_size = 0, rela_size = 0, jmprel_size = 0;
    const Elf64_Dyn *entry;

    for (size_t i = 0; (entry = elf_element(dynamic, i, Elf64_Dyn)) && entry->d_tag; i++) {
        struct elf_span *table = table_for(elf, entry->d_tag);
        uint64_t value = entry->d_un.d_val;

        if (table)
            *table = locate(elf, entry);
        else if (entry->d_tag == DT_STRSZ)
            strings_size = value;
        else if (entry->d_tag == DT_RELASZ)
            rela_size = value;
        else if (entry->d_tag == DT_PLTRELSZ)
            jmprel_size = value;
        else if (entry->d_tag == DT_FLAGS_1) {
            elf->executable |= (value & DF_1_PIE) != 0;
            elf->nodeflib = value & DF_1_NODEFLIB;
            elf->binds_now = value & DF_1_NOW;
        }
    }
    /* With its last byte zero, every offset within the string table starts a string. */
    return entry && shorten(&elf->rela, rela_size) && shorten(&elf->jmprel, jmprel_size) &&
           strings_size && shorten(&elf->strings, strings_size) &&
           (!elf->file.data || !elf->strings.data[strings_size - 1]);
}

static bool read_names(struct elf *elf, const Elf64_Dyn *entry)
{
    for (; entry->d_tag; entry++) {
        const char *name = elf_name(elf, entry->d_un.d_val);

        if (entry->d_tag == DT_NEEDED)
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

enum elf_status elf_read(struct elf *elf, struct arena *arena, const void *data, size_t size)
{
    *elf = (struct elf){.arena = arena, .file = {data, size}};

    enum elf_status status = check_header(elf->file);
    const Elf64_Ehdr *header = data;
    struct elf_span dynamic = {0};

    if (status != ELF_OK)
        return status;
    elf->executable = header->e_type == ET_EXEC;
    elf->segments = elf_at(elf->file, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr), 8);
    if (!elf->segments)
        return ELF_TRUNCATED;
    elf->segment_count = header->e_phnum;

    for (size_t i = 0; i < elf->segment_count; i++) {
        const Elf64_Phdr *segment = &elf->segments[i];
        const char *bytes = elf_at(elf->file, segment->p_offset, segment->p_filesz, 1);

        if (!segment->p_filesz || (segment->p_type != PT_LOAD && segment->p_type != PT_DYNAMIC))
            continue;
        if (!bytes) /* glibc would map it and die of SIGBUS. */
            return ELF_TRUNCATED;
        if (segment->p_type == PT_DYNAMIC)
            dynamic = (struct elf_span){bytes, segment->p_filesz};
    }
    if (!dynamic.data)
        return ELF_STATIC;
    if (!read_tables(elf, dynamic) || !read_names(elf, (const void *)dynamic.data)) {
        *elf = (struct elf){.arena = arena, .file = {data, size}};
        return ELF_MALFORMED;
    }
    return elf->executable && !elf->needed.n ? ELF_STATIC : ELF_OK;
}

void elf_view(struct elf *elf, struct arena *arena, uintptr_t bias, const Elf64_Dyn *dynamic)
{
    *elf = (struct elf){.arena = arena, .bias = bias};
    if (!read_tables(elf, (struct elf_span){(const char *)dynamic, PTRDIFF_MAX}) ||
        !read_names(elf, dynamic))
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

    if (!dynamic || !read_tables(&elf, (struct elf_span){(const char *)dynamic, PTRDIFF_MAX}))
        return false;
    for (; dynamic->d_tag; dynamic++)
        if (dynamic->d_tag == tag && streq(elf.strings.data + dynamic->d_un.d_val, name))
            return true;
    return false;
}
