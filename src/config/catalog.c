#include "config/catalog.h"

#include "base/text.h"
#include "config/builtin.h"

static const char *field(const struct vec *fields, size_t index)
{
    return index < fields->n && !streq(fields->at[index], "-") ? fields->at[index] : NULL;
}

static struct release *read_release(struct arena *arena, const char *row)
{
    struct release *release = arena_new(arena, struct release);
    struct vec fields = {0};

    syntax_items(arena, row, "|", &fields);
    release->version = field(&fields, 0) ? field(&fields, 0) : "";
    release->generation = field(&fields, 1) ? version_major(field(&fields, 1)) : 0;
    release->pip = field(&fields, 2);
    release->conda = field(&fields, 3);
    return release;
}

static const struct library *find_library(struct catalog *catalog, const char *stem)
{
    struct arena *arena = catalog->arena;
    struct library *library = map_get(&catalog->libraries, stem);

    if (library)
        return library;
    if (!catalog->index.n)
        catalog->index = builtin_index(arena, builtin_catalog);

    struct vec section = builtin_lookup(arena, &catalog->index, stem);

    if (!section.n)
        return NULL;
    library = arena_new(arena, struct library);
    *library = (struct library){
        .stem = stem,
        .family = builtin_value(&section, "family"),
        .exports = builtin_value(&section, "exports"),
        .mixes = builtin_value(&section, "mixes"),
        .driver = builtin_value(&section, "driver"),
        .addon = builtin_value(&section, "addon"),
        .symbols = builtin_list(arena, &section, "symbols"),
        .wheel_dirs = builtin_list(arena, &section, "wheel"),
    };
    vec_each(const struct syntax_entry, entry, &section) {
        if (streq(entry->key, "release"))
            vec_push(arena, &library->releases, read_release(arena, entry->value));
        else if (streq(entry->key, "parts"))
            vec_push(arena, &library->parts, entry->value);
    }
    return *map_slot(arena, &catalog->libraries, stem) = library;
}

/* auditwheel appends a dash and eight hexadecimal digits to a stem, once for each repair. */
static bool strip_hashes(char *stem)
{
    bool hashed = false;

    for (char *dash;
         (dash = strrchr(stem, '-')) && strlen(dash) == 9 && strspn(dash + 1, DIGITS "abcdef") == 8;
         hashed = true)
        *dash = '\0';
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

struct vec catalog_parts(struct catalog *catalog, const struct libname *name)
{
    struct vec stems = {0};

    if (!name->library)
        return stems;
    vec_each(const char, row, &name->library->parts) {
        const char *colon = strchrnul(row, ':');

        if (*colon && text_matches(text_trim(catalog->arena, row, (size_t)(colon - row)),
                                   soname_version(name->library, name->version)))
            syntax_items(catalog->arena, colon + 1, ",", &stems);
    }
    return stems;
}

struct vec catalog_stems(struct catalog *catalog)
{
    return builtin_names(catalog->arena, builtin_catalog, "");
}
