/* Dynamic symbols and their versions. */
#include "base/text.h"
#include "elf/elf.h"
#include "elf/hash.h"

enum {
    VERSYM_HIDDEN = 0x8000,
    VERSYM_INDEX = 0x7fff,
};

struct gnu_table {
    uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
};

/* Returns false when the table is damaged, or longer than its indexes allow. */
static bool add_version(struct elf *elf, struct elf_version version)
{
    if (!version.name || elf->versions.n > VERSYM_INDEX)
        return false;
    vec_push(elf->arena, &elf->versions, arena_dup(elf->arena, &version, sizeof(version)));
    return true;
}

static void read_definitions(struct elf *elf)
{
    const Elf64_Verdef *def;

    for (uint64_t at = 0; (def = elf_object_at(elf->verdef, at, Elf64_Verdef));
         at += def->vd_next) {
        const Elf64_Verdaux *aux = elf_object_at(elf->verdef, at + def->vd_aux, Elf64_Verdaux);
        struct elf_version version = {.name = aux ? elf_name(elf, aux->vda_name) : NULL,
                                      .index = def->vd_ndx & VERSYM_INDEX};

        if ((!(def->vd_flags & VER_FLG_BASE) && !add_version(elf, version)) || !def->vd_next)
            return;
    }
}

static void read_needs(struct elf *elf)
{
    const Elf64_Verneed *need;
    const Elf64_Vernaux *aux;

    for (uint64_t at = 0; (need = elf_object_at(elf->verneed, at, Elf64_Verneed));
         at += need->vn_next) {
        for (uint64_t sub = at + need->vn_aux;
             (aux = elf_object_at(elf->verneed, sub, Elf64_Vernaux)); sub += aux->vna_next) {
            struct elf_version version = {
                elf_name(elf, aux->vna_name), elf_name(elf, need->vn_file),
                aux->vna_other & VERSYM_INDEX, aux->vna_flags & VER_FLG_WEAK};

            if (!version.file || !add_version(elf, version))
                return;
            if (!aux->vna_next)
                break;
        }
        if (!need->vn_next)
            return;
    }
}

const struct vec *elf_versions(struct elf *elf)
{
    if (!elf->versions_read) {
        read_definitions(elf);
        read_needs(elf);
        elf->versions_read = true;
    }
    return &elf->versions;
}

bool elf_defines_version(struct elf *elf, const char *name)
{
    const struct vec *versions = elf_versions(elf);

    vec_each(const struct elf_version, version, versions)
        if (!version->file && (!name || streq(version->name, name)))
            return true;
    return false;
}

static bool read_symbol(const struct elf *elf, uint64_t index, struct elf_symbol *symbol)
{
    const Elf64_Sym *raw = elf_element(elf->symbols, index, Elf64_Sym);

    *symbol = (struct elf_symbol){.raw = raw, .name = raw ? elf_name(elf, raw->st_name) : NULL};
    return symbol->name;
}

static void read_symbol_version(struct elf *elf, uint64_t index, struct elf_symbol *symbol)
{
    const Elf64_Versym *versym = elf_element(elf->versym, index, Elf64_Versym);

    if (!versym || (*versym & VERSYM_INDEX) <= VER_NDX_GLOBAL)
        return;

    const struct vec *versions = elf_versions(elf);

    symbol->hidden = *versym & VERSYM_HIDDEN;
    vec_each(const struct elf_version, version, versions) {
        if (version->index == (*versym & VERSYM_INDEX)) {
            symbol->version = version;
            return;
        }
    }
}

static bool is_export(const Elf64_Sym *raw)
{
    return raw->st_shndx != SHN_UNDEF && ELF64_ST_BIND(raw->st_info) != STB_LOCAL;
}

static bool is_import(const Elf64_Sym *raw)
{
    return raw->st_shndx == SHN_UNDEF && ELF64_ST_BIND(raw->st_info) == STB_GLOBAL;
}

static const Elf64_Sym *match(struct elf *elf, uint64_t index, const char *name,
                              const char *version)
{
    struct elf_symbol symbol;

    if (!read_symbol(elf, index, &symbol) || !is_export(symbol.raw) || !streq(symbol.name, name))
        return NULL;
    read_symbol_version(elf, index, &symbol);
    if (!symbol.version)
        return symbol.raw;
    /* An unversioned reference takes the default version, or the oldest (index 2). */
    if (!version)
        return !symbol.hidden || symbol.version->index == 2 ? symbol.raw : NULL;
    return streq(symbol.version->name, version) ? symbol.raw : NULL;
}

static const struct gnu_table *gnu_table(const struct elf *elf)
{
    const struct gnu_table *table = elf_element(elf->gnu_hash, 0, struct gnu_table);

    return table && table->bucket_count ? table : NULL;
}

/* The first symbol of a bucket, or 0. */
static uint64_t gnu_bucket(const struct elf *elf, const struct gnu_table *table, uint32_t bucket)
{
    const uint32_t *first =
        elf_element(elf->gnu_hash, 4 + 2ULL * table->bloom_words + bucket, uint32_t);

    return first && *first >= table->first_symbol ? *first : 0;
}

/* A symbol's hash, with the low bit set at the end of its chain and of a damaged table. */
static uint32_t gnu_chain(const struct elf *elf, const struct gnu_table *table, uint64_t index)
{
    uint64_t chains = 4 + 2ULL * table->bloom_words + table->bucket_count;
    const uint32_t *hash =
        elf_element(elf->gnu_hash, chains + index - table->first_symbol, uint32_t);

    return hash ? *hash : 1;
}

static const Elf64_Sym *find_gnu(struct elf *elf, const struct gnu_table *table, const char *name,
                                 const char *version)
{
    uint32_t hash = elf_gnu_hash(name);

    for (uint64_t index = gnu_bucket(elf, table, hash % table->bucket_count); index; index++) {
        uint32_t chain = gnu_chain(elf, table, index);
        const Elf64_Sym *found =
            (chain | 1) == (hash | 1) ? match(elf, index, name, version) : NULL;

        if (found || (chain & 1))
            return found;
    }
    return NULL;
}

/* The SysV table is its bucket count, its symbol count, the buckets and the chains. */
static uint32_t sysv_word(const struct elf *elf, uint64_t index)
{
    const uint32_t *word = elf_element(elf->sysv_hash, index, uint32_t);

    return word ? *word : 0;
}

static const Elf64_Sym *find_sysv(struct elf *elf, const char *name, const char *version)
{
    uint64_t buckets = sysv_word(elf, 0), remaps = elf->sysv_hash.size / sizeof(uint32_t);
    uint32_t index = buckets ? sysv_word(elf, 2 + elf_sysv_hash(name) % buckets) : 0;

    /* A damaged chain may be a loop. */
    for (; index && remaps; index = sysv_word(elf, 2 + buckets + index), remaps--) {
        const Elf64_Sym *found = match(elf, index, name, version);

        if (found)
            return found;
    }
    return NULL;
}

const Elf64_Sym *elf_find(struct elf *elf, const char *name, const char *version)
{
    const struct gnu_table *table = gnu_table(elf);

    return table ? find_gnu(elf, table, name, version) : find_sysv(elf, name, version);
}

const char *elf_default_version(struct elf *elf, const char *name)
{
    const Elf64_Sym *raw = elf_find(elf, name, NULL);
    struct elf_symbol symbol = {0};

    if (raw)
        read_symbol_version(elf, (uint64_t)(raw - (const Elf64_Sym *)elf->symbols.data), &symbol);
    return symbol.version && !symbol.hidden ? symbol.version->name : NULL;
}

static uint64_t highest_relocated(struct elf_span relocations, uint64_t highest)
{
    const Elf64_Rela *rela;

    for (size_t i = 0; (rela = elf_element(relocations, i, Elf64_Rela)); i++)
        if (ELF64_R_SYM(rela->r_info) > highest)
            highest = ELF64_R_SYM(rela->r_info);
    return highest;
}

/* The dynamic section does not state it. */
static uint64_t symbol_count(const struct elf *elf)
{
    const struct gnu_table *table = gnu_table(elf);
    uint64_t last = 0;

    if (!table)
        return sysv_word(elf, 1);
    for (uint32_t i = 0; i < table->bucket_count && i < elf->gnu_hash.size / sizeof(uint32_t); i++)
        if (gnu_bucket(elf, table, i) > last)
            last = gnu_bucket(elf, table, i);
    if (!last) /* With nothing exported, the table does not cover the imports either. */
        return highest_relocated(elf->rela, highest_relocated(elf->jmprel, 0)) + 1;
    while (!(gnu_chain(elf, table, last) & 1))
        last++;
    return last + 1;
}

static struct vec list_symbols(struct elf *elf, uint64_t count, bool (*wanted)(const Elf64_Sym *))
{
    struct vec symbols = {0};
    struct elf_symbol symbol;

    for (uint64_t index = 1; index < count && read_symbol(elf, index, &symbol); index++) {
        if (!wanted(symbol.raw))
            continue;
        read_symbol_version(elf, index, &symbol);
        vec_push(elf->arena, &symbols, arena_dup(elf->arena, &symbol, sizeof(symbol)));
    }
    return symbols;
}

/* A library's imports precede its hashed symbols, which spares reading those. */
static uint64_t imports_end(const struct elf *elf)
{
    const struct gnu_table *table = gnu_table(elf);

    return table && table->first_symbol > 1 && !elf->executable ? table->first_symbol
                                                                : symbol_count(elf);
}

struct vec elf_imports(struct elf *elf)
{
    return list_symbols(elf, imports_end(elf), is_import);
}

/* The index of the undefined symbol `name`, or 0. */
static uint64_t find_undefined(const struct elf *elf, const char *name)
{
    uint64_t end = imports_end(elf);
    struct elf_symbol symbol;

    for (uint64_t index = 1; index < end && read_symbol(elf, index, &symbol); index++)
        if (symbol.raw->st_shndx == SHN_UNDEF && *symbol.name == *name && streq(symbol.name, name))
            return index;
    return 0;
}

bool elf_imports_name(const struct elf *elf, const char *name)
{
    return find_undefined(elf, name);
}

static void add_slots(struct elf *elf, struct elf_span relocations, size_t first, uint64_t index,
                      struct vec *slots)
{
    const Elf64_Rela *rela;

    for (size_t i = first; (rela = elf_element(relocations, i, Elf64_Rela)); i++)
        if (ELF64_R_SYM(rela->r_info) == index && !rela->r_addend &&
            ELF_IS_ADDRESS(ELF64_R_TYPE(rela->r_info)))
            vec_push(elf->arena, slots, (void *)(elf->bias + rela->r_offset));
}

struct vec elf_import_slots(struct elf *elf, const char *name)
{
    uint64_t index = find_undefined(elf, name);
    struct vec slots = {0};

    if (index) {
        add_slots(elf, elf->jmprel, 0, index, &slots);
        add_slots(elf, elf->rela, elf->relative_count, index, &slots);
    }
    return slots;
}

struct vec elf_exports(struct elf *elf)
{
    return list_symbols(elf, symbol_count(elf), is_export);
}
