#include "search/package.h"

#include "base/text.h"
#include "search/driver.h"
#include "search/environment.h"

/* The package that installed a file, and its release in the catalog if there is one. */
struct owner {
    const char *version;
    const struct release *release;
};

/* A directory of metadata with an entry NAME-VERSION... for each package. */
struct registry {
    const char *dir, *suffix, *manifest;
    const char *file; /* the library's path as a manifest gives it */
    bool conda;
};

/* The name in a pip requirement or conda specification. */
static const char *package_name(struct arena *arena, const char *requirement)
{
    return text_slice(arena, requirement, strcspn(requirement, "<>=! "));
}

/* A wheel's root need not be called site-packages: pip's --target takes any name. */
static const char *wheel_root(struct arena *arena, const struct library *library, const char *path)
{
    const char *dir = path_dir(arena, path);

    if (library)
        vec_each(const char, below, &library->wheel_dirs)
            if (text_ends(dir, text_format(arena, "/%s", below)))
                return text_slice(arena, dir, strlen(dir) - strlen(below) - 1);
    return environment_site_of(arena, path);
}

static struct registry registry_of(struct arena *arena, const struct library *library,
                                   const char *path)
{
    const char *root = wheel_root(arena, library, path);

    if (root)
        return (struct registry){root, ".dist-info", "/RECORD", path + strlen(root) + 1, false};
    root = environment_prefix_of(arena, path);
    return (struct registry){path_join(arena, root, "conda-meta"), ".json", "", path_base(path),
                             true};
}

static const struct release *release_of(struct arena *arena, const struct vec *releases,
                                        const char *package, bool conda)
{
    vec_each(const struct release, release, releases) {
        const char *requirement = conda ? release->conda : release->pip;

        if (requirement && streq(text_replace(arena, package_name(arena, requirement), "-", "_"),
                                 text_replace(arena, package, "-", "_")))
            return release;
    }
    return NULL;
}

/* 1 if the package lists the file, 0 if it has no list, -1 if its list lacks the file. */
static int lists(struct arena *arena, const struct registry *registry, const char *entry)
{
    const char *path = text_format(arena, "%s/%s%s", registry->dir, entry, registry->manifest);
    enum {
        LARGEST = 16 << 20
    };
    struct fs_file manifest;

    if (!fs_read(arena, path, LARGEST, &manifest))
        return 0;

    bool listed = memmem(manifest.data, manifest.size, registry->file, strlen(registry->file));

    arena_trim(arena, (void *)manifest.data, 0);
    return listed ? 1 : -1;
}

/* A package that merely bundles a known library, as PyTorch does, says nothing of its version. */
static struct owner find_owner(struct machine *machine, struct object *object)
{
    struct arena *arena = machine->arena;
    const struct libname *name = object_name(machine, object);
    struct registry registry = registry_of(arena, name->library, object_real_path(object));
    struct vec releases = catalog_releases(&machine->catalog, name);
    const struct vec *entries = fs_list(&machine->fs, registry.dir);
    struct owner owner = {"", NULL};

    vec_each(const struct dirent64, entry, entries) {
        if (!text_ends(entry->d_name, registry.suffix))
            continue;

        char *package =
            text_slice(arena, entry->d_name, strlen(entry->d_name) - strlen(registry.suffix));
        char *dash = strrchr(package, '-');

        if (dash && registry.conda) { /* That was the build's. */
            *dash = '\0';
            dash = strrchr(package, '-');
        }
        if (!dash)
            continue;
        *dash = '\0';

        const struct release *release = release_of(arena, &releases, package, registry.conda);

        if (name->library
                ? !release || (!registry.conda && lists(arena, &registry, entry->d_name) < 0)
                : lists(arena, &registry, entry->d_name) <= 0)
            continue;
        if (*owner.version) /* One overwrote the other. */
            return (struct owner){"", NULL};
        owner = (struct owner){dash + 1, registry.conda ? NULL : release};
    }
    return owner;
}

const char *package_version(struct machine *machine, struct object *object)
{
    if (object->version)
        return object->version;

    const struct libname *name = object_name(machine, object);
    const char *path = fs_follow(machine->arena, object_real_path(object));
    const char *own = catalog_name(&machine->catalog, name->soname)->version;
    const char *version = catalog_name(&machine->catalog, path)->version;

    if (name->library && name->library->driver)
        object->version = driver_is_version(version) ? version : "";
    else if (strlen(version) > strlen(own) &&
             (!*own || version_major(version) == version_major(own)))
        object->version = version;
    else
        object->version = find_owner(machine, object).version;
    return object->version;
}

unsigned package_generation(struct machine *machine, struct object *object)
{
    struct catalog *catalog = &machine->catalog;
    const struct libname *name = object_name(machine, object);
    unsigned generation = catalog_generation(catalog, name);

    if (generation || catalog_releases(catalog, name).n < 2)
        return generation;
    vec_each(const char, needed, &object->elf->needed)
        if ((generation = catalog_generation(catalog, catalog_name(catalog, needed))))
            return generation;

    const struct release *release = find_owner(machine, object).release;

    return release ? release->generation : 0;
}

bool package_shared(struct machine *machine, struct object *a, struct object *b)
{
    struct arena *arena = machine->arena;
    const char *x = object_real_path(a), *y = object_real_path(b);

    if (streq(path_dir(arena, x), path_dir(arena, y)))
        return true;
    x = path_dir(arena, fs_follow(arena, x));
    y = path_dir(arena, fs_follow(arena, y));
    if (fs_same(arena, x, y))
        return true;
    /* NVIDIA's wheels: nvidia/COMPONENT/lib. */
    x = path_join(arena, x, "../../../nvidia");
    if (fs_exists(arena, x) && fs_same(arena, x, path_join(arena, y, "../..")))
        return true;
    return *package_version(machine, a) &&
           streq(package_version(machine, a), package_version(machine, b));
}

/*
 * A stub that was copied out of stubs/ still has its shape: a small file of many functions, none
 * long enough to do anything. The driver's stubs return an error; the others also say what they
 * are.
 */
bool package_is_stub(struct machine *machine, struct object *object)
{
    enum {
        LARGEST_FILE = 1 << 20,
        FEWEST_FUNCTIONS = 32,
        LONGEST_FUNCTION = 48
    };
    const struct library *library = object_name(machine, object)->library;
    struct vec mentions = {0};

    if (!library || object->loaded || object->elf->file.size > LARGEST_FILE)
        return false;
    if (streq(path_base(path_dir(machine->arena, fs_follow(machine->arena, object->path))),
              "stubs"))
        return true;

    /* One long function settles it, without reading all the others. */
    vec_each(const char, name, &library->symbols) {
        const Elf64_Sym *symbol = elf_find(object->elf, name, NULL);

        if (symbol && symbol->st_size > LONGEST_FUNCTION)
            return false;
    }

    struct vec exports = elf_exports(object->elf);

    vec_each(const struct elf_symbol, symbol, &exports)
        if (symbol->raw->st_size > LONGEST_FUNCTION)
            return false;
    elf_strings(object->elf, "stub", &mentions);
    return mentions.n || (library->driver && exports.n >= FEWEST_FUNCTIONS);
}
