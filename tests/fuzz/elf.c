/* The ELF reader on any bytes, and the alias writer on whatever the reader accepts. */
#include "elf/elf.h"
#include "elf/alias.h"
#include "fuzz.h"

enum {
    LARGEST = 1 << 20,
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

static struct fs_source source_of(struct arena *arena, struct elf_span bytes)
{
    return (struct fs_source){arena, "fuzz", bytes.data, bytes.size};
}

/* The alias reads back, forwards each function, and never forwards a guarded one. */
static void write_alias(struct elf *target, const struct vec *exports, const char *version)
{
    struct arena *arena = target->arena;
    const struct elf_symbol *first = exports->n ? exports->at[0] : NULL;
    const struct elf_symbol *last = exports->n ? exports->at[exports->n - 1] : NULL;
    struct alias alias = {
        .soname = "libold.so.1",
        .needed = vec_of(arena, "/lib/libnew.so.2"),
        .target = target,
        .version = version,
        .guards = vec_of(arena, first ? first->name : NULL),
    };
    struct elf elf;

    vec_add(arena, &alias.guards, "changed");
    if (last && !vec_has(&alias.guards, last->name) && alias_can_filter(target, last->name))
        vec_push(arena, &alias.filters,
                 arena_make(arena, struct alias_filter, last->name, 2, 7, 15, target));

    struct fs_source image = source_of(arena, alias_write(arena, &alias));
    enum elf_status status = elf_read(&elf, &image);

    assert(status == ELF_OK && streq(elf.soname, alias.soname));
    assert(streq(alias_target(&elf), alias.needed.at[0]));
    assert(!version || elf_defines_version(&elf, version));

    struct vec imports = elf_imports(&elf);

    vec_each(const struct elf_symbol, import, &imports)
        assert(import->version && !vec_has(&alias.guards, import->name));
    vec_each(const char, name, &alias.guards)
        assert(defines(&elf, name, ALIAS_MARK));
    vec_each(const struct alias_filter, filter, &alias.filters)
        assert(elf_imports_name(&elf, filter->function));
    for (size_t i = 0; version && i < exports->n && i < SAMPLE; i++) {
        const struct elf_symbol *symbol = exports->at[i];

        if (alias_can_jump(symbol->raw) && symbol->version && !symbol->hidden &&
            !vec_has(&alias.guards, symbol->name))
            assert(defines(&elf, symbol->name, version));
    }
}

/* Reads the ends of what a visitor may read. */
static void touch_window(void *context, const char *at, size_t size)
{
    volatile char ends[] = {at[-1], at[size + ELF_STRINGS_MARGIN - 1]};

    (void)ends;
    *(size_t *)context += size;
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    struct elf elf;
    struct fs_source file = source_of(arena, input);
    struct script_line script = script_read(&file);
    size_t shown = 0;

    if (input.size > LARGEST)
        return;

    /* Callers ask a rejected file for its names too. */
    enum elf_status status = elf_read(&elf, &file);

    fuzz_touch(script.interpreter);
    fuzz_touch(script.argument);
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
    elf_strings(&file, (char[ELF_STRINGS_BUFFER]){0}, touch_window, &shown);
    assert(shown <= input.size);

    write_alias(&elf, &exports, NULL);
    if (!elf_defines_version(&elf, "libold.so.1"))
        write_alias(&elf, &exports, "libold.so.1");
}
