#include "cuda/catalog.h"

#include "elf/alias.h"

static const struct library *find_library(const char *stem)
{
    table_each(library, table_libraries)
        if (streq(library->stem, stem))
            return library;
    return NULL;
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
        release_each(release, library)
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

const struct libname *catalog_name(struct machine *machine, const char *name)
{
    struct arena *arena = machine->arena;
    void **slot = map_slot(arena, &machine->names, path_base(name));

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
    parts->library = find_library(stem);
    parts->soname = compose(arena, stem, soname_version(parts->library, parts->version));
    return parts;
}

const struct libname *object_name(struct machine *machine, struct object *object)
{
    if (!object->name)
        object->name = catalog_name(machine, object_soname(object));
    return object->name;
}

const struct libname *object_real_name(struct machine *machine, struct object *object)
{
    const char *target = alias_target(object->elf);

    return target ? catalog_name(machine, target) : object_name(machine, object);
}

const struct libname *catalog_compose(struct machine *machine, const char *stem,
                                      const char *version)
{
    return catalog_name(machine, compose(machine->arena, stem, version));
}

const struct libname *catalog_mentioned(struct machine *machine, const char *text)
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
        catalog_name(machine, text_slice(machine->arena, text, (size_t)(end - text)));

    return name->library ? catalog_name(machine, name->soname) : NULL;
}

bool catalog_is_file_name(const struct libname *name)
{
    return !name->hashed && !streq(name->full, name->soname);
}

bool catalog_is_link_name(const struct libname *name)
{
    if (!name->library || *name->version)
        return false;
    release_each(release, name->library)
        if (!*release->version)
            return false;
    return true;
}

bool catalog_related(const struct libname *a, const struct libname *b)
{
    return a->library && b->library && a->library != b->library && a->library->family &&
           a->library->family == b->library->family && !b->hashed;
}

struct vec catalog_releases(struct machine *machine, const struct libname *name)
{
    const char *version = soname_version(name->library, name->version);
    struct vec releases = {0};

    if (name->library)
        release_each(release, name->library)
            if (text_matches(release->version, version))
                vec_push(machine->arena, &releases, release);
    return releases;
}

struct vec catalog_releases_or_all(struct machine *machine, const struct libname *name)
{
    struct vec releases = catalog_releases(machine, name);

    if (catalog_is_link_name(name))
        release_each(release, name->library)
            vec_push(machine->arena, &releases, release);
    return releases;
}

unsigned catalog_cuda_major(struct machine *machine, const struct libname *name)
{
    struct vec releases = catalog_releases(machine, name);

    return releases.n == 1 ? ((const struct release *)releases.at[0])->cuda_major : 0;
}

struct vec catalog_sonames(struct machine *machine, const struct library *library,
                           uint64_t cuda_majors)
{
    struct vec sonames = {0};

    release_each(release, library) {
        const struct libname *name = catalog_compose(machine, library->stem, release->version);

        /* A pattern, such as 12.*, is no soname. */
        if (name->library && (cuda_majors & cuda_major_bit(release->cuda_major)))
            vec_add(machine->arena, &sonames, name->full);
    }
    return sonames;
}

uint64_t catalog_cuda_majors(struct machine *machine, const struct libname *name)
{
    struct vec releases = catalog_releases(machine, name);
    uint64_t cuda_majors = 0;

    vec_each(const struct release, release, &releases)
        cuda_majors |= release->cuda_major ? cuda_major_bit(release->cuda_major) : 0;
    return cuda_majors;
}

bool catalog_is_future(const struct libname *name)
{
    if (!name->library)
        return false;
    release_each(release, name->library)
        if (version_major(release->version) >= version_major(name->version))
            return false;
    return true;
}

struct vec catalog_parts(struct machine *machine, const struct libname *name, table_offset list)
{
    struct vec stems = {0};

    list_each(item, table_text(list)) {
        size_t length = strcspn(item, ":");

        if (text_matches(text_slice(machine->arena, item, length),
                         soname_version(name->library, name->version)))
            vec_push(machine->arena, &stems, item + length + 1);
    }
    return stems;
}

const char *catalog_package(struct arena *arena, const char *requirement)
{
    return text_slice(arena, requirement, strcspn(requirement, "<>=! "));
}

struct vec catalog_wheel(struct machine *machine, const char *package)
{
    struct vec releases = {0};

    table_each(release, table_releases) {
        const char *pip = table_text(release->pip);
        const char *rest = *pip == *package ? text_after(pip, package) : NULL;

        if (rest && strchr("<>=", *rest))
            vec_push(machine->arena, &releases, release);
    }
    return releases;
}

const struct traits *catalog_traits(const char *package)
{
    static const struct traits none;

    table_each(traits, table_traits)
        if (package && text_matches(table_text(traits->pattern), package))
            return traits;
    return &none;
}
