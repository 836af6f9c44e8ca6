/*
 * The image has a read-only, executable segment (tables, messages, code) and a writable one (the
 * dynamic section and one slot per jump), which is read-only once relocated. File offsets equal
 * addresses. The symbols are: the null one, an import per jump, then the jumps and the guards.
 */
#include "elf/alias.h"

#include "base/text.h"
#include "elf/hash.h"

#if defined(__x86_64__)
#define SEGMENT_ALIGNMENT 0x1000
#define RELOCATION R_X86_64_GLOB_DAT
#else
#define SEGMENT_ALIGNMENT 0x10000
#define RELOCATION R_AARCH64_GLOB_DAT
#endif

enum section {
    NONE,
    SYMBOLS,
    HASH,
    VERSYM,
    VERDEF,
    VERNEED,
    RELA,
    STRINGS,
    TEXT,
    DYNAMIC,
    SLOTS,
    SECTIONS
};

enum {
    SEGMENTS = 5,
    FIXED_ENTRIES = 18, /* of the dynamic section, besides DT_NEEDED */
    NEED_SIZE = sizeof(Elf64_Verneed) + sizeof(Elf64_Vernaux),
    DEFINITION_SIZE = sizeof(Elf64_Verdef) + sizeof(Elf64_Verdaux),
    EXACT = 0x8000, /* on a needed version: no unversioned symbol will do */
};

static const struct {
    char name[16];
    uint32_t type, flags, link, entry_size;
} section_kinds[SECTIONS] = {
    [SYMBOLS] = {".dynsym", SHT_DYNSYM, 0, STRINGS, sizeof(Elf64_Sym)},
    [HASH] = {".hash", SHT_HASH, 0, SYMBOLS, sizeof(uint32_t)},
    [VERSYM] = {".gnu.version", SHT_GNU_versym, 0, SYMBOLS, sizeof(Elf64_Versym)},
    [VERDEF] = {".gnu.version_d", SHT_GNU_verdef, 0, STRINGS, 0},
    [VERNEED] = {".gnu.version_r", SHT_GNU_verneed, 0, STRINGS, 0},
    [RELA] = {".rela.dyn", SHT_RELA, 0, SYMBOLS, sizeof(Elf64_Rela)},
    [STRINGS] = {".dynstr", SHT_STRTAB, 0, 0, 0},
    [TEXT] = {".text", SHT_PROGBITS, SHF_EXECINSTR, 0, 0},
    [DYNAMIC] = {".dynamic", SHT_DYNAMIC, SHF_WRITE, STRINGS, sizeof(Elf64_Dyn)},
    [SLOTS] = {".got", SHT_PROGBITS, SHF_WRITE, 0, sizeof(Elf64_Addr)},
};

/* A version that the alias needs of a file. */
struct need {
    const char *file, *version;
};

struct jump {
    const char *name;
    size_t need;  /* the index of the version to which it goes */
    bool foreign; /* it goes to a library that the target needs */
};

struct writer {
    struct arena *arena;
    const struct alias *alias;
    const char *target_path; /* NULL without a target */
    struct vec jumps;        /* struct jump */
    struct vec messages;     /* one per guard */
    struct vec defined; /* version names; the first is the base, and index i + 1 refers to each */
    struct vec needs;   /* struct need, whose indexes follow those */
    size_t mark;        /* the index of ALIAS_MARK */
    size_t symbol_count, offset[SECTIONS], size[SECTIONS], section_headers;
    size_t strings_used, text_used, defined_count;
    char *image;
};

static size_t round_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) / alignment * alignment;
}

static void *section(const struct writer *w, enum section which)
{
    return w->image + w->offset[which];
}

static uint32_t add_string(struct writer *w, const char *text)
{
    size_t at = w->strings_used;

    w->strings_used += strlen(text) + 1;
    memcpy((char *)section(w, STRINGS) + at, text, w->strings_used - at);
    return (uint32_t)at;
}

static size_t strings_size(const struct vec *strings)
{
    size_t size = 0;

    vec_each(const char, text, strings)
        size += strlen(text) + 1;
    return size;
}

bool alias_can_jump(const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC ||
           ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

bool alias_can_filter(struct elf *provider, const char *function)
{
    return provider->soname && elf_default_version(provider, function);
}

static void add_jump(struct writer *w, const char *name, const char *file, const char *version)
{
    size_t index = 0;

    vec_each(const struct need, need, &w->needs) {
        if (need->file == file && need->version == version)
            break;
        index++;
    }
    if (index == w->needs.n)
        vec_push(w->arena, &w->needs, arena_make(w->arena, struct need, file, version));
    vec_push(w->arena, &w->jumps,
             arena_make(w->arena, struct jump, name, index, file != w->target_path));
}

static void choose_jumps(struct writer *w)
{
    const struct alias *alias = w->alias;
    struct vec exports = alias->version ? elf_exports(alias->target) : (struct vec){0};
    struct vec taken = {0};

    vec_extend(w->arena, &taken, &alias->guards);
    vec_each(const struct alias_filter, filter, &alias->filters)
        if (vec_add(w->arena, &taken, filter->function))
            add_jump(w, filter->function,
                     filter->provider == alias->target ? w->target_path : filter->provider->soname,
                     elf_default_version(filter->provider, filter->function));
    /* A jump to an unversioned function would bind to itself. */
    vec_each(const struct elf_symbol, symbol, &exports)
        if (alias_can_jump(symbol->raw) && symbol->version && !symbol->hidden &&
            !vec_has(&taken, symbol->name))
            add_jump(w, symbol->name, w->target_path, symbol->version->name);
}

static void choose_contents(struct writer *w)
{
    const struct alias *alias = w->alias;
    struct vec versions = vec_of(w->arena, alias->version);

    vec_push(w->arena, &w->defined, alias->soname);
    if (!alias->target)
        return;
    vec_push(w->arena, &versions, ALIAS_MARK);
    w->mark = 1 + versions.n;
    vec_each(const struct elf_version, version, elf_versions(alias->target))
        if (!version->file)
            vec_add(w->arena, &versions, version->name);
    vec_extend(w->arena, &w->defined, &versions);

    w->target_path = alias->needed.at[0];
    choose_jumps(w);
    vec_each(const char, name, &alias->guards) {
        const char *message = text_format(
            w->arena, "cudashim: %s of %s was called, but differs in %s; stopping the program",
            name, alias->soname, w->target_path);

        vec_push(w->arena, &w->messages,
                 text_format(w->arena, "%s\n", text_printable(w->arena, message)));
    }
}

static size_t lay_out(struct writer *w)
{
    const struct alias *alias = w->alias;
    size_t jumps = w->jumps.n, guards = alias->guards.n;
    size_t at = sizeof(Elf64_Ehdr) + SEGMENTS * sizeof(Elf64_Phdr);

    w->symbol_count = 1 + 2 * jumps + guards;
    w->size[SYMBOLS] = w->symbol_count * sizeof(Elf64_Sym);
    w->size[HASH] = (2 + 2 * w->symbol_count) * sizeof(uint32_t);
    w->size[VERSYM] = w->symbol_count * sizeof(Elf64_Versym);
    w->size[VERDEF] = w->defined.n * DEFINITION_SIZE;
    w->size[VERNEED] = w->needs.n * NEED_SIZE;
    w->size[RELA] = jumps * sizeof(Elf64_Rela);
    w->size[TEXT] = jumps * CODE_JUMP_SIZE + (alias->filters.n + guards + 1) * CODE_SIZE;
    w->size[DYNAMIC] = (FIXED_ENTRIES + alias->needed.n) * sizeof(Elf64_Dyn);
    w->size[SLOTS] = jumps * sizeof(Elf64_Addr);
    w->size[STRINGS] = SECTIONS * sizeof(section_kinds[0].name) + strlen(alias->soname) + 1 +
                       strings_size(&alias->needed) + strings_size(&w->defined) +
                       strings_size(&alias->guards) + strings_size(&w->messages);
    vec_each(const struct jump, jump, &w->jumps)
        w->size[STRINGS] += strlen(jump->name) + 1;
    vec_each(const struct need, need, &w->needs)
        w->size[STRINGS] += strlen(need->file) + strlen(need->version) + 2;

    for (enum section s = SYMBOLS; s < SECTIONS; s++) {
        size_t alignment = s == TEXT ? CODE_SIZE : 8;

        w->offset[s] = round_up(at, s == DYNAMIC ? SEGMENT_ALIGNMENT : alignment);
        at = w->offset[s] + w->size[s];
    }
    w->section_headers = at;
    return at + SECTIONS * sizeof(Elf64_Shdr);
}

/* Returns the offset of the next `size` bytes of code. */
static size_t add_code(struct writer *w, size_t size)
{
    w->text_used += size;
    return w->offset[TEXT] + w->text_used - size;
}

/* Defines a function as the code from `at` to the end of what is written. */
static void define(struct writer *w, uint32_t name, size_t version, size_t at)
{
    size_t index = 1 + w->jumps.n + w->defined_count++;
    uint32_t *buckets = (uint32_t *)section(w, HASH) + 2, *chains = buckets + w->symbol_count;
    uint32_t *bucket =
        &buckets[elf_sysv_hash((char *)section(w, STRINGS) + name) % w->symbol_count];

    ((Elf64_Sym *)section(w, SYMBOLS))[index] = (Elf64_Sym){
        name, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_DEFAULT, TEXT, at, add_code(w, 0) - at};
    ((Elf64_Versym *)section(w, VERSYM))[index] = (Elf64_Versym)version;
    chains[index] = *bucket;
    *bucket = (uint32_t)index;
}

static void write_jumps(struct writer *w)
{
    for (size_t i = 0; i < w->jumps.n; i++) {
        const struct jump *jump = w->jumps.at[i];
        uint32_t name = add_string(w, jump->name);
        size_t slot = w->offset[SLOTS] + i * sizeof(Elf64_Addr), at = add_code(w, 0);

        ((Elf64_Sym *)section(w, SYMBOLS))[1 + i] =
            (Elf64_Sym){.st_name = name, .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC)};
        ((Elf64_Versym *)section(w, VERSYM))[1 + i] = (Elf64_Versym)(w->defined.n + 1 + jump->need);
        ((Elf64_Rela *)section(w, RELA))[i] =
            (Elf64_Rela){slot, ELF64_R_INFO(1 + i, RELOCATION), 0};
        vec_each(const struct alias_filter, filter, &w->alias->filters)
            if (streq(filter->function, jump->name))
                code_filter(w->image, add_code(w, CODE_SIZE), filter->argument, filter->value,
                            filter->status);
        code_jump(w->image, add_code(w, CODE_JUMP_SIZE), slot);
        /* Index 2 is alias->version if there is one, and otherwise the mark. */
        define(w, name, jump->foreign ? w->mark : 2, at);
    }
}

/*
 * Where a versioned import cannot fall through to the target, the guard stands under the mark: then
 * dlsym finds it, but a module that is linked to the function later fails to load. Otherwise it is
 * unversioned, and catches every reference.
 */
static void write_guards(struct writer *w)
{
    const struct alias *alias = w->alias;
    size_t stop = add_code(w, CODE_SIZE);

    code_stop(w->image, stop);
    for (size_t i = 0; i < alias->guards.n; i++) {
        const char *name = alias->guards.at[i], *message = w->messages.at[i];
        bool sealed = !elf_find(alias->target, name, alias->version);
        size_t at = add_code(w, CODE_SIZE);

        code_guard(w->image, at, w->offset[STRINGS] + add_string(w, message), strlen(message),
                   stop);
        define(w, add_string(w, name), sealed ? w->mark : VER_NDX_GLOBAL, at);
    }
}

static void write_versions(struct writer *w)
{
    for (size_t i = 0; i < w->defined.n; i++) {
        Elf64_Verdef *def = (void *)((char *)section(w, VERDEF) + i * DEFINITION_SIZE);

        *def = (Elf64_Verdef){
            .vd_version = VER_DEF_CURRENT,
            .vd_flags = i ? 0 : VER_FLG_BASE,
            .vd_ndx = (Elf64_Half)(i + 1),
            .vd_cnt = 1,
            .vd_hash = elf_sysv_hash(w->defined.at[i]),
            .vd_aux = sizeof(*def),
            .vd_next = i + 1 < w->defined.n ? DEFINITION_SIZE : 0,
        };
        *(Elf64_Verdaux *)(def + 1) = (Elf64_Verdaux){add_string(w, w->defined.at[i]), 0};
    }
    for (size_t i = 0; i < w->needs.n; i++) {
        const struct need *need = w->needs.at[i];
        Elf64_Verneed *entry = (void *)((char *)section(w, VERNEED) + i * NEED_SIZE);

        *entry = (Elf64_Verneed){VER_NEED_CURRENT, 1, add_string(w, need->file), sizeof(*entry),
                                 i + 1 < w->needs.n ? NEED_SIZE : 0};
        /* Exact, or a preloaded wrapper that calls on through the alias would call itself. */
        *(Elf64_Vernaux *)(entry + 1) = (Elf64_Vernaux){
            .vna_hash = elf_sysv_hash(need->version),
            .vna_other = (Elf64_Half)((w->defined.n + 1 + i) | EXACT),
            .vna_name = add_string(w, need->version),
        };
    }
}

static void write_dynamic(struct writer *w)
{
    Elf64_Dyn *entry = section(w, DYNAMIC);

    vec_each(const char, path, &w->alias->needed)
        *entry++ = (Elf64_Dyn){DT_NEEDED, {add_string(w, path)}};
    if (!w->alias->anonymous)
        *entry++ = (Elf64_Dyn){DT_SONAME, {add_string(w, w->alias->soname)}};
    *entry++ = (Elf64_Dyn){DT_HASH, {w->offset[HASH]}};
    *entry++ = (Elf64_Dyn){DT_SYMTAB, {w->offset[SYMBOLS]}};
    *entry++ = (Elf64_Dyn){DT_SYMENT, {sizeof(Elf64_Sym)}};
    *entry++ = (Elf64_Dyn){DT_STRTAB, {w->offset[STRINGS]}};
    *entry++ = (Elf64_Dyn){DT_STRSZ, {w->size[STRINGS]}};
    *entry++ = (Elf64_Dyn){DT_VERSYM, {w->offset[VERSYM]}};
    *entry++ = (Elf64_Dyn){DT_VERDEF, {w->offset[VERDEF]}};
    *entry++ = (Elf64_Dyn){DT_VERDEFNUM, {w->defined.n}};
    if (!w->jumps.n)
        return;
    *entry++ = (Elf64_Dyn){DT_VERNEED, {w->offset[VERNEED]}};
    *entry++ = (Elf64_Dyn){DT_VERNEEDNUM, {w->needs.n}};
    *entry++ = (Elf64_Dyn){DT_RELA, {w->offset[RELA]}};
    *entry++ = (Elf64_Dyn){DT_RELASZ, {w->size[RELA]}};
    *entry = (Elf64_Dyn){DT_RELAENT, {sizeof(Elf64_Rela)}};
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, size_t at, size_t size, size_t alignment)
{
    return (Elf64_Phdr){type, flags, at, at, at, size, size, alignment};
}

static void write_headers(struct writer *w)
{
    Elf64_Ehdr *header = (void *)w->image;
    Elf64_Phdr *segments = (void *)(header + 1);
    Elf64_Shdr *sections = (void *)(w->image + w->section_headers);
    size_t data = w->offset[DYNAMIC], data_size = w->section_headers - data;

    *header = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = ELF_MACHINE,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof(*header),
        .e_shoff = w->section_headers,
        .e_ehsize = sizeof(*header),
        .e_phentsize = sizeof(*segments),
        .e_phnum = SEGMENTS,
        .e_shentsize = sizeof(*sections),
        .e_shnum = SECTIONS,
        .e_shstrndx = STRINGS,
    };
    segments[0] =
        segment(PT_LOAD, PF_R | PF_X, 0, w->offset[TEXT] + w->size[TEXT], SEGMENT_ALIGNMENT);
    segments[1] = segment(PT_LOAD, PF_R | PF_W, data, data_size, SEGMENT_ALIGNMENT);
    segments[2] = segment(PT_DYNAMIC, PF_R | PF_W, data, w->size[DYNAMIC], 8);
    segments[3] = segment(PT_GNU_RELRO, PF_R, data, data_size, 1);
    /* Without this one, loading the alias would make every stack executable. */
    segments[4] = segment(PT_GNU_STACK, PF_R | PF_W, 0, 0, 16);
    /* glibc protects whole pages only. */
    segments[1].p_memsz = segments[3].p_memsz = round_up(data_size, SEGMENT_ALIGNMENT);

    /* The loader ignores sections; linkers and debuggers want them. */
    for (enum section s = SYMBOLS; s < SECTIONS; s++)
        sections[s] = (Elf64_Shdr){
            .sh_name = add_string(w, section_kinds[s].name),
            .sh_type = w->size[s] ? section_kinds[s].type : SHT_PROGBITS,
            .sh_flags = SHF_ALLOC | section_kinds[s].flags,
            .sh_addr = w->offset[s],
            .sh_offset = w->offset[s],
            .sh_size = w->size[s],
            .sh_link = w->size[s] ? section_kinds[s].link : 0,
            .sh_addralign = 8,
            .sh_entsize = section_kinds[s].entry_size,
        };
    sections[SYMBOLS].sh_info = 1;
    sections[VERDEF].sh_info = (uint32_t)w->defined.n;
    sections[VERNEED].sh_info = (uint32_t)w->needs.n;
}

struct elf_span alias_write(struct arena *arena, const struct alias *alias)
{
    struct writer w = {.arena = arena, .alias = alias, .strings_used = 1};

    choose_contents(&w);

    size_t size = lay_out(&w);

    w.image = arena_alloc(arena, size);

    uint32_t *hash = section(&w, HASH);

    hash[0] = hash[1] = (uint32_t)w.symbol_count;
    write_jumps(&w);
    write_guards(&w);
    write_versions(&w);
    write_dynamic(&w);
    write_headers(&w);
    return (struct elf_span){w.image, size};
}

const char *alias_target(struct elf *elf)
{
    return elf->needed.n == 1 && elf_defines_version(elf, ALIAS_MARK) ? elf->needed.at[0] : NULL;
}
