#include "python/python.h"

#include <errno.h>

enum {
    LARGEST_FILE = 64 << 20
};

/* A directory that may hold packages. */
struct root {
    struct vec packages;
    struct map by_name;
    struct map owners; /* by path below the root, for the packages whose files have been read */
    bool all_read;
};

/* `entry` is NAME-VERSION.dist-info, or in conda-meta NAME-VERSION-BUILD.json. */
static void add_package(struct arena *arena, struct root *root, const char *path, const char *dir,
                        const char *entry, bool conda)
{
    const char *suffix = conda ? ".json" : ".dist-info";

    if (!text_ends(entry, suffix))
        return;

    char *text = text_slice(arena, entry, strlen(entry) - strlen(suffix));
    char *build = conda ? strrchr(text, '-') : NULL;

    if (build)
        *build++ = '\0';

    const char *dash = strrchr(text, '-');
    const char *name = dash ? metadata_name(arena, text, (size_t)(dash - text)) : NULL;

    if (!name || (conda && !build))
        return;

    struct package *package =
        arena_make(arena, struct package, .name = name, .version = dash + 1, .build = build,
                   .root = path, .info = path_join(arena, dir, entry));

    vec_push(arena, &root->packages, package);
    *map_slot(arena, &root->by_name, name) = package;
}

static struct root *root_at(struct packages *packages, const char *path)
{
    struct arena *arena = packages->fs.arena;
    struct root *root = map_get(&packages->roots, path);

    if (root)
        return root;
    root = *map_slot(arena, &packages->roots, path) = arena_new(arena, struct root);
    path = text_copy(arena, path);

    const struct vec *entries = fs_list(&packages->fs, path);

    vec_each(const struct dirent64, entry, entries) {
        add_package(arena, root, path, path, entry->d_name, false);
        if (!streq(entry->d_name, "conda-meta"))
            continue;

        const char *dir = path_join(arena, path, entry->d_name);
        const struct vec *records = fs_list(&packages->fs, dir);

        vec_each(const struct dirent64, record, records)
            add_package(arena, root, path, dir, record->d_name, true);
    }
    return root;
}

const struct vec *packages_in(struct packages *packages, const char *root)
{
    return &root_at(packages, root)->packages;
}

struct package *packages_named(struct packages *packages, const char *root, const char *name)
{
    return map_get(&root_at(packages, root)->by_name, name);
}

static void note_damage(struct packages *packages, struct package *package, const char *path,
                        const char *what)
{
    if (what && !package->damage)
        package->damage = text_format(packages->fs.arena, "%s %s", path, what);
}

/* Into one buffer, as these files are large and little of them is kept. NULL if it cannot. */
static const char *read_text(struct packages *packages, struct package *package, const char *path,
                             size_t *size)
{
    struct arena *arena = packages->fs.arena;
    struct fs_source file;
    struct stat status;

    if (!fs_open(arena, path, &status, &file)) {
        package->lacks_metadata |= errno == ENOENT && !package->damage;
        note_damage(packages, package, path,
                    text_format(arena, "cannot be read: %s", strerror(errno)));
        return NULL;
    }
    if (file.size > LARGEST_FILE) {
        fs_close(arena);
        note_damage(packages, package, path, "is larger than the limit of 64 MiB");
        return NULL;
    }
    if (file.size >= packages->buffer_size) {
        packages->buffer_size = 2 * file.size + 1;
        packages->buffer = arena_take(arena, packages->buffer_size);
    }
    fs_copy(&file, 0, file.size, packages->buffer);
    fs_close(arena);
    packages->buffer[ *size = file.size] = '\0';
    return packages->buffer;
}

const struct vec *packages_files(struct packages *packages, struct package *package)
{
    struct arena *arena = packages->fs.arena;
    size_t size;

    if (package->has_files)
        return &package->files;
    package->has_files = true;

    const char *path = package->build ? package->info : path_join(arena, package->info, "RECORD");
    const char *text = read_text(packages, package, path, &size);
    struct root *root = root_at(packages, package->root);

    if (text)
        note_damage(packages, package, path,
                    package->build ? metadata_read_conda(arena, text, size, &package->requirements,
                                                         &package->files)
                                   : metadata_read_record(arena, text, size, &package->files));
    vec_each(struct owned_file, file, &package->files) {
        void **owner = map_slot(arena, &root->owners, file->path);

        file->earlier_owner = *owner == package ? NULL : *owner;
        *owner = package;
    }
    return &package->files;
}

const struct vec *packages_requirements(struct packages *packages, struct package *package)
{
    struct arena *arena = packages->fs.arena;
    size_t size;

    if (package->build) {
        packages_files(packages, package); /* One file has both. */
    } else if (!package->has_requirements) {
        const char *path = path_join(arena, package->info, "METADATA");
        const char *text = read_text(packages, package, path, &size);
        const char *python = environment_version_of(arena, package->root);

        if (text)
            note_damage(
                packages, package, path,
                metadata_read_requirements(arena, text, size, python, &package->requirements));
    }
    package->has_requirements = true;
    return &package->requirements;
}

bool packages_requires(struct packages *packages, struct package *package, const char *name)
{
    vec_each(const struct requirement, requirement, packages_requirements(packages, package))
        if (!requirement->optional && streq(requirement->name, name))
            return true;
    return false;
}

struct package *packages_other_owner(struct packages *packages, const struct package *package,
                                     const struct owned_file *file)
{
    packages_read_all(packages, package->root);

    struct package *last = map_get(&root_at(packages, package->root)->owners, file->path);

    return last == package ? file->earlier_owner : last;
}

const struct owned_file *packages_file(struct packages *packages, struct package *package,
                                       const char *path)
{
    const struct vec *files = packages_files(packages, package);
    const char *below = path_below(path, package->root);

    if (below)
        vec_each(const struct owned_file, file, files)
            if (streq(file->path, below))
                return file;
    return NULL;
}

void packages_read_all(struct packages *packages, const char *path)
{
    struct root *root = root_at(packages, path);

    if (!root->all_read)
        vec_each(struct package, package, &root->packages)
            packages_files(packages, package);
    root->all_read = true;
}

/* The owner of the file, or else of the nearest Python package that holds it. */
static struct package *known_owner(struct arena *arena, const struct root *root, const char *below)
{
    struct package *owner = map_get(&root->owners, below);

    for (; !owner && strchr(below, '/');) {
        below = path_dir(arena, below);
        owner = map_get(&root->owners, path_join(arena, below, "__init__.py"));
    }
    return owner;
}

static struct package *owner_in(struct packages *packages, const char *path, const char *below)
{
    struct arena *arena = packages->fs.arena;
    struct root *root = root_at(packages, path);

    if (!root->packages.n)
        return NULL;

    /* As a rule a package is named like its directory, which spares reading all the others. */
    const char *likely = metadata_name(arena, below, strcspn(below, "/."));
    struct package *guess = likely ? map_get(&root->by_name, likely) : NULL;
    struct package *owner = NULL;

    if (guess && !root->all_read) {
        packages_files(packages, guess);
        owner = known_owner(arena, root, below);
    }
    if (!owner) {
        packages_read_all(packages, path);
        owner = known_owner(arena, root, below);
    }
    return owner || !guess || !guess->damage ? owner : guess;
}

struct package *packages_owner(struct packages *packages, const char *path)
{
    char *dir = text_copy(packages->fs.arena, path);
    struct package *owner = NULL;
    char *site_end = strstr(dir, "-packages/");

    /* What a site's own packages list is theirs, which spares reading the directories between. */
    if (site_end) {
        site_end += strlen("-packages");
        *site_end = '\0';

        const struct root *site = map_get(&packages->roots, dir);

        owner = site ? map_get(&site->owners, site_end + 1) : NULL;
        *site_end = '/';
    }
    for (char *slash; !owner && (slash = strrchr(dir, '/')) && slash > dir;) {
        *slash = '\0';
        owner = owner_in(packages, dir, path + (slash - dir) + 1);
    }
    return owner ? owner : editable_owner(packages, path);
}

struct package *packages_user_of(struct packages *packages, const struct package *package)
{
    vec_each(struct package, other, packages_in(packages, package->root))
        if (packages_requires(packages, other, package->name))
            return other;
    return NULL;
}
