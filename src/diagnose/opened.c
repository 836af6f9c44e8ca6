
#include "diagnose/diagnose.h"

enum {
    MANY_FUNCTIONS = 5
};

/* What a package says of itself. */
struct declarations {
    struct vec releases; /* struct release: the libraries of the wheels that it lists */
    struct vec extras;   /* for each wheel that only an extra lists, its first library */
    const char *needs;   /* a list of stems, or the ".so" names by which it opens them */
    unsigned cuda_major;
};

/* One package may have had several majors of a library, of which the requirement admits one. */
static void add_wheel(struct machine *machine, const struct requirement *requirement,
                      struct declarations *declared)
{
    struct vec releases = catalog_wheel(machine, requirement->name), admitted = {0};

    vec_each(const struct release, release, &releases)
        if (specifiers_combine(machine->arena, requirement->specifiers,
                               installer_specifiers(machine->arena, table_text(release->pip))))
            vec_push(machine->arena, &admitted, release);
    vec_extend(machine->arena, &declared->releases, admitted.n ? &admitted : &releases);
    if (releases.n && requirement->optional)
        vec_push(machine->arena, &declared->extras, release_library(releases.at[0]));
}

static struct vec newest_first(struct arena *arena, struct vec sonames)
{
    struct vec reversed = {0};

    while (sonames.n)
        vec_push(arena, &reversed, sonames.at[--sonames.n]);
    return reversed;
}

static struct declarations declarations_of(struct cli *cli, struct package *package)
{
    struct machine *machine = cli->machine;
    struct declarations declared = {.needs = table_text(package_traits(package)->needs)};

    if (!package)
        return declared;

    const struct vec *requirements = packages_requirements(machine->packages, package);

    declared.cuda_major = provenance_of_package(machine, package);
    vec_each(const struct requirement, requirement, requirements) {
        const struct package *installed =
            packages_named(machine->packages, package->root, requirement->name);

        add_wheel(machine, requirement, &declared);
        if (!declared.cuda_major && !requirement->optional && package_traits(installed)->versioned)
            declared.cuda_major = version_major(installed->version);
    }
    return declared;
}

static struct opening begin(struct cli *cli, const struct declarations *declared,
                            const struct library *library)
{
    struct opening opening = {.library = library, .cuda_major = declared->cuda_major};

    vec_each(const struct release, release, &declared->releases) {
        const struct libname *name = catalog_compose(cli->machine, library->stem, release->version);

        if (release_library(release) == library && name->library &&
            (!declared->cuda_major || release->cuda_major == declared->cuda_major)) {
            opening.grounds |= GROUNDS_DECLARED;
            vec_add(cli->machine->arena, &opening.names, name->full);
        }
    }
    opening.names = newest_first(cli->machine->arena, opening.names);
    list_each(need, declared->needs) {
        const char *suffix = text_after(need, library->stem);

        if (suffix && (!*suffix || streq(suffix, ".so")))
            opening.grounds |= GROUNDS_NEEDED;
        if (suffix && streq(suffix, ".so") && !opening.names.n)
            opening.names = vec_of(cli->machine->arena, need);
    }
    return opening;
}

/* The sonames that it could compose, the newest first. */
static struct vec possible_sonames(struct cli *cli, const struct opening *opening,
                                   uint64_t cuda_majors)
{
    return newest_first(cli->machine->arena,
                        catalog_sonames(cli->machine, opening->library,
                                        cuda_majors ? cuda_majors : ALL_CUDA_MAJORS));
}

/* Puts the names among the strings in place of the declared ones, the newest soname first. */
static void add_mentioned(struct cli *cli, const struct mentions *mentions, struct opening *opening)
{
    struct arena *arena = cli->machine->arena;
    struct vec sonames = {0};
    const char *link_name = NULL;

    vec_each(const char, text, &mentions->names) {
        const struct libname *name = catalog_name(cli->machine, text);

        if (name->library != opening->library)
            continue;
        if (catalog_is_link_name(name))
            link_name = text;
        else if (catalog_releases(cli->machine, name).n || catalog_is_future(name))
            vec_push(arena, &sonames, text);
    }
    opening->grounds |= (sonames.n ? GROUNDS_SONAME : 0) | (link_name ? GROUNDS_LINK_NAME : 0);
    vec_sort(&sonames);
    if (sonames.n)
        opening->names = newest_first(arena, sonames);
    if (link_name)
        vec_push(arena, &opening->names, link_name);
}

/* A library that is linked in statically has its functions' names there too. */
static bool names_functions(const struct mentions *mentions, const struct declarations *declared,
                            const struct opening *opening)
{
    const struct library *library = opening->library;
    size_t count = mentions_count(mentions, library);
    bool linked_in = count && !vec_has(&mentions->composed, library->stem) && library->often_static;

    if (vec_has(&mentions->linked_in, library->stem) ||
        (linked_in && opening->grounds == GROUNDS_DECLARED &&
         vec_holds(&declared->extras, library)))
        return false;
    if (count && (opening->grounds & (GROUNDS_DECLARED | GROUNDS_NEEDED)))
        return true;
    return count >= MANY_FUNCTIONS && !library->driver && (opening->grounds || !linked_in);
}

static bool is_cudashim(const struct object *file)
{
    return text_matches("cudashim", path_base(file->path)) ||
           text_matches("libcudashim*.so", path_base(file->path));
}

bool opened_may_open(struct machine *machine, struct object *file)
{
    /* What NVIDIA's own libraries open is in the catalog. */
    return !object_name(machine, file)->library && elf_imports_name(file->elf, "dlopen") &&
           !is_cudashim(file);
}

struct vec opened_by_file(struct cli *cli, struct object *file, struct package *package)
{
    struct machine *machine = cli->machine;
    struct vec openings = {0};

    if (!opened_may_open(machine, file))
        return openings;

    const struct mentions *mentions = mentions_of(machine, file);

    if (!mentions->names.n && !mentions->words.n)
        return openings;

    struct declarations declared = declarations_of(cli, package);
    uint64_t cuda_majors = declared.cuda_major ? cuda_major_bit(declared.cuda_major)
                                               : provenance_of_sonames(machine, &file->elf->needed);

    table_each(library, table_libraries) {
        struct opening opening = begin(cli, &declared, library);

        add_mentioned(cli, mentions, &opening);
        if (names_functions(mentions, &declared, &opening))
            opening.grounds |= GROUNDS_FUNCTIONS;
        if (!(opening.grounds & (GROUNDS_LINK_NAME | GROUNDS_SONAME | GROUNDS_FUNCTIONS)))
            continue;
        /* If the package declares a CUDA major, assume that it opens libX.so.N; else libX.so. */
        if (!opening.names.n &&
            (declared.cuda_major || vec_has(&mentions->composed, library->stem)))
            opening.names = possible_sonames(cli, &opening, cuda_majors);
        if (!opening.names.n)
            opening.names =
                vec_of(machine->arena, catalog_compose(machine, library->stem, "")->full);
        vec_push(machine->arena, &openings, arena_dup(machine->arena, &opening, sizeof(opening)));
    }
    return openings;
}

struct vec opened_by_package(struct cli *cli, struct package *package)
{
    struct machine *machine = cli->machine;
    struct declarations declared = declarations_of(cli, package);
    struct vec openings = {0};

    table_each(library, table_libraries) {
        struct opening opening = begin(cli, &declared, library);

        if (!(opening.grounds & GROUNDS_NEEDED) && !vec_holds(&declared.extras, library))
            continue;
        if (opening.grounds && !opening.names.n)
            opening.names = possible_sonames(
                cli, &opening, declared.cuda_major ? cuda_major_bit(declared.cuda_major) : 0);
        if (opening.names.n)
            vec_push(machine->arena, &openings,
                     arena_dup(machine->arena, &opening, sizeof(opening)));
    }
    return openings;
}
