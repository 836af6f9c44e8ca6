/* The ELF reader on any bytes, and the alias writer on whatever the reader accepts. */
#include "elf/alias.h"
#include "fuzz.h"

enum {
    LARGEST = 1 << 20, /* well below the size at which elf_strings needs a mapping: see strings.c */
    SAMPLE = 32,
};

static void read_symbols(struct elf *elf, const struct vec *symbols)
{
    for (size_t i = 0; i < symbols->n; i++) {
        const struct elf_symbol *symbol = symbols->at[i];
        const char *version = symbol->version ? symbol->version->name : NULL;
        const Elf64_Sym *found = i < SAMPLE ? elf_find(elf, symbol->name, version) : NULL;

        fuzz_touch(symbol->name);
        assert(!found || streq(elf_name(elf, found->st_name), symbol->name));
    }
}

static bool defines(struct elf *elf, const char *name, const char *version)
{
    return elf_find(elf, name, version) != NULL;
}

/* The alias reads back, forwards each function, and never forwards a guarded one. */
static void write_alias(struct elf *target, const struct vec *exports, const char *version)
{
    struct vec guarded = {0};
    struct elf elf;

    if (exports->n)
        vec_push(target->arena, &guarded, ((const struct elf_symbol *)exports->at[0])->name);
    vec_add(target->arena, &guarded, "changed");

    struct alias alias = {
        .soname = "libold.so.1",
        .target_path = "/lib/libnew.so.2",
        .target = target,
        .version = version,
        .guarded = &guarded,
    };
    struct elf_span image = alias_write(target->arena, &alias);
    enum elf_status status = elf_read(&elf, target->arena, image.data, image.size);

    assert(status == ELF_OK && streq(elf.soname, alias.soname));
    assert(streq(alias_target(&elf), alias.target_path));
    assert(!version || elf_defines_version(&elf, version));

    struct vec imports = elf_imports(&elf);

    vec_each(const struct elf_symbol, import, &imports)
        assert(import->version && !vec_has(&guarded, import->name));
    vec_each(const char, name, &guarded)
        assert(defines(&elf, name, ALIAS_MARK));
    for (size_t i = 0; version && i < exports->n && i < SAMPLE; i++) {
        const struct elf_symbol *symbol = exports->at[i];

        if (alias_can_jump(symbol->raw) && symbol->version && !symbol->hidden &&
            !vec_has(&guarded, symbol->name))
            assert(defines(&elf, symbol->name, version));
    }
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    struct elf elf;
    struct vec strings = {0};

    if (input.size > LARGEST)
        return;

    /* Callers ask a rejected file for its names too. */
    enum elf_status status = elf_read(&elf, arena, input.data, input.size);

    fuzz_touch(elf.soname);
    fuzz_touch(elf.rpath);
    fuzz_touch(elf.runpath);
    fuzz_touch_all(&elf.needed);
    fuzz_touch(alias_target(&elf));
    assert((status == ELF_OK) == !elf_status_text(status));
    if (status != ELF_OK)
        return;

    struct vec imports = elf_imports(&elf), exports = elf_exports(&elf);
    const struct vec *versions = elf_versions(&elf);

    vec_each(const struct elf_version, version, versions) {
        fuzz_touch(version->name);
        fuzz_touch(version->file);
    }
    read_symbols(&elf, &imports);
    read_symbols(&elf, &exports);
    assert(elf_is_source(&elf, &elf));
    elf_strings(&elf, "lib", &strings);
    vec_each(const char, text, &strings)
        assert(text_after(text, "lib"));

    write_alias(&elf, &exports, NULL);
    if (!elf_defines_version(&elf, "libold.so.1"))
        write_alias(&elf, &exports, "libold.so.1");
}
