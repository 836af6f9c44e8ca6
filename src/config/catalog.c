#include "config/catalog.h"

#include "base/text.h"
#include "elf/elf.h"

static const char *field(const struct vec *fields, size_t index)
{
    return index < fields->n && !streq(fields->at[index], "-") ? fields->at[index] : NULL;
}

/* A package's field, unless another field confines it to another architecture. */
static const char *package_field(const struct vec *fields, size_t index)
{
    const char *arch = field(fields, index + 2);

    return !arch || streq(arch, ELF_ARCH) ? field(fields, index) : NULL;
}

static struct release *read_release(struct arena *arena, const struct library *library,
                                    const char *row)
{
    struct vec fields = builtin_split(arena, row, '|');

    return arena_make(arena, struct release, .library = library,
                      .version = field(&fields, 0) ? field(&fields, 0) : "",
                      .generation = field(&fields, 1) ? version_major(field(&fields, 1)) : 0,
                      .pip = package_field(&fields, 2), .conda = package_field(&fields, 3));
}

static const struct vec *sections(struct catalog *catalog)
{
    if (!catalog->sections.n)
        catalog->sections = builtin_sections(catalog->arena, builtin_catalog);
    return &catalog->sections;
}

static const struct library *find_library(struct catalog *catalog, const char *stem)
{
    struct arena *arena = catalog->arena;
    struct library *library = map_get(&catalog->libraries, stem);
    const struct builtin *section = library ? NULL : builtin_among(sections(catalog), stem);

    if (!section)
        return library;
    library = arena_new(arena, struct library);
    *library = (struct library){
        .stem = stem,
        .family = builtin_value(arena, section, "family"),
        .mixes = builtin_flag(arena, section, "mixes"),
        .driver = builtin_flag(arena, section, "driver"),
        .addon = builtin_flag(arena, section, "addon"),
        .exports = builtin_list(arena, section, "exports"),
        .symbols = builtin_list(arena, section, "symbols"),
        .wheel_dirs = builtin_list(arena, section, "wheel"),
        .section = section,
    };

    struct vec rows = builtin_rows(arena, section, "release");

    vec_each(const char, row, &rows)
        vec_push(arena, &library->releases, read_release(arena, library, row));
    return *map_slot(arena, &catalog->libraries, stem) = library;
}

/* Wheels append a dash, or a dot, and eight hexadecimal digits to a stem, once for each repair. */
static bool strip_hashes(char *stem)
{
    bool hashed = false;

    for (size_t length; (length = strlen(stem)) > 9 && strchr("-.", stem[length - 9]) &&
                        text_made_of(stem + length - 8, DIGITS "abcdef");
         hashed = true)
        stem[length - 9] = '\0';
    return hashed;
}

/* The longest version of a release that `version` continues; else `version` itself. */
static const char *soname_version(const struct library *library, const char *version)
{
    const char *longest = NULL;

    if (library)
        vec_each(const struct release, release, &library->releases)
            if (*release->version && version_extends(version, release->version) &&
                (!longest || strlen(release->version) > strlen(longest)))
                longest = release->version;
    return longest ? longest : version;
}

static const char *compose(struct arena *arena, const char *stem, const char *version)
{
    char *name = arena_take(arena, strlen(stem) + sizeof(".so.") + strlen(version));

    stpcpy(stpcpy(stpcpy(name, stem), *version ? ".so." : ".so"), version);
    return name;
}

const struct libname *catalog_name(struct catalog *catalog, const char *name)
{
    struct arena *arena = catalog->arena;
    void **slot = map_slot(arena, &catalog->names, path_base(name));

    if (*slot)
        return *slot;

    struct libname *parts = *slot = arena_new(arena, struct libname);
    const char *full = text_copy(arena, path_base(name)), *suffix = strstr(full, ".so.");

    *parts = (struct libname){.full = full, .stem = full, .version = "", .soname = full};
    if (suffix && is_digit(suffix[4]) && !suffix[4 + strspn(suffix + 4, DIGITS ".")])
        parts->version = suffix + 4;
    else if (text_ends(full, ".so"))
        suffix = strrchr(full, '.');
    else
        return parts;

    char *stem = text_slice(arena, full, (size_t)(suffix - full));

    parts->hashed = strip_hashes(stem);
    parts->stem = stem;
    parts->library = find_library(catalog, stem);
    parts->soname = compose(arena, stem, soname_version(parts->library, parts->version));
    return parts;
}

const struct libname *catalog_compose(struct catalog *catalog, const char *stem,
                                      const char *version)
{
    return catalog_name(catalog, compose(catalog->arena, stem, version));
}

const struct libname *catalog_mentioned(struct catalog *catalog, const char *text)
{
    const char *suffix = strstr(text, ".so"), *end = suffix ? suffix + strlen(".so") : NULL;

    if (!end || memchr(text, '/', (size_t)(end - text)))
        return NULL;
    while (end[0] == '.' && is_digit(end[1]))
        end += 1 + strspn(end + 1, DIGITS);
    /* "libcublas.so." and "libcublas.so.%d" are waiting for a version. */
    if (end[-1] == 'o' && *end == '.')
        return NULL;

    const struct libname *name =
        catalog_name(catalog, text_slice(catalog->arena, text, (size_t)(end - text)));

    return name->library ? catalog_name(catalog, name->soname) : NULL;
}

bool catalog_is_file_name(const struct libname *name)
{
    return !name->hashed && !streq(name->full, name->soname);
}

bool catalog_is_link_name(const struct libname *name)
{
    if (!name->library || *name->version)
        return false;
    vec_each(const struct release, release, &name->library->releases)
        if (!*release->version)
            return false;
    return true;
}

bool catalog_related(const struct libname *a, const struct libname *b)
{
    return a->library && b->library && a->library != b->library && a->library->family &&
           b->library->family && streq(a->library->family, b->library->family) && !b->hashed;
}

struct vec catalog_releases(struct catalog *catalog, const struct libname *name)
{
    const char *version = soname_version(name->library, name->version);
    struct vec releases = {0};

    if (name->library)
        vec_each(const struct release, release, &name->library->releases)
            if (text_matches(release->version, version))
                vec_push(catalog->arena, &releases, release);
    return releases;
}

unsigned catalog_generation(struct catalog *catalog, const struct libname *name)
{
    struct vec releases = catalog_releases(catalog, name);

    return releases.n == 1 ? ((const struct release *)releases.at[0])->generation : 0;
}

struct vec catalog_sonames(struct catalog *catalog, const struct library *library,
                           uint64_t generations)
{
    struct vec sonames = {0};

    vec_each(const struct release, release, &library->releases) {
        const struct libname *name = catalog_compose(catalog, library->stem, release->version);

        /* A pattern, such as 12.*, is no soname. */
        if (name->library && (generations & generation_bit(release->generation)))
            vec_add(catalog->arena, &sonames, name->full);
    }
    return sonames;
}

uint64_t catalog_generations(struct catalog *catalog, const struct libname *name)
{
    struct vec releases = catalog_releases(catalog, name);
    uint64_t generations = 0;

    vec_each(const struct release, release, &releases)
        generations |= release->generation ? generation_bit(release->generation) : 0;
    return generations;
}

bool catalog_is_future(const struct libname *name)
{
    if (!name->library)
        return false;
    vec_each(const struct release, release, &name->library->releases)
        if (version_major(release->version) >= version_major(name->version))
            return false;
    return true;
}

struct vec catalog_parts(struct catalog *catalog, const struct libname *name, const char *key)
{
    struct arena *arena = catalog->arena;
    struct vec rows = builtin_rows(arena, name->library ? name->library->section : NULL, key);

    vec_each(const char, row, &rows) {
        struct vec fields = builtin_split(arena, row, ':');

        if (text_matches(fields.at[0], soname_version(name->library, name->version)))
            return builtin_split(arena, fields.at[1], ',');
    }
    return (struct vec){0};
}

struct vec catalog_stems(struct catalog *catalog)
{
    struct vec stems = {0};

    vec_each(const struct builtin, section, sections(catalog))
        vec_push(catalog->arena, &stems, builtin_name(catalog->arena, section));
    return stems;
}

const struct vec *catalog_libraries(struct catalog *catalog)
{
    struct vec stems = catalog->all.n ? (struct vec){0} : catalog_stems(catalog);

    vec_each(const char, stem, &stems)
        vec_push(catalog->arena, &catalog->all, find_library(catalog, stem));
    return &catalog->all;
}

const struct library *catalog_role(struct catalog *catalog, const char *role)
{
    vec_each(const struct builtin, section, sections(catalog)) {
        const char *value = builtin_value(catalog->arena, section, "role");

        if (value && streq(value, role))
            return find_library(catalog, builtin_name(catalog->arena, section));
    }
    __builtin_trap(); /* The built-in catalog is wrong. */
}

const char *catalog_package(struct arena *arena, const char *requirement)
{
    return text_slice(arena, requirement, strcspn(requirement, "<>= "));
}

const struct vec *catalog_wheel(struct catalog *catalog, const char *package)
{
    static const struct vec none;
    struct arena *arena = catalog->arena;
    const struct vec *libraries = catalog->wheels.n ? &none : catalog_libraries(catalog);

    vec_each(const struct library, library, libraries) {
        vec_each(const struct release, release, &library->releases) {
            if (!release->pip)
                continue;

            void **slot = map_slot(arena, &catalog->wheels, catalog_package(arena, release->pip));

            *slot = *slot ? *slot : arena_new(arena, struct vec);
            vec_push(arena, *slot, release);
        }
    }

    const struct vec *releases = map_get(&catalog->wheels, package);

    return releases ? releases : &none;
}
