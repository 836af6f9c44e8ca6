#include "store/store.h"

#include <errno.h>
#include <ftw.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MARK ".cudashim"
#define MARK_HEADER "cudashim wheel "
/* Its dot hides it from every search. Only the holder of the lock uses it. */
#define WORK ".work"

static const char *wheels_of(struct cli *cli, const char *store)
{
    return path_join(cli->arena, store, STORE_WHEELS);
}

/* What the directory's metadata says, read afresh. */
static struct stored_wheel *describe(struct cli *cli, const char *dir)
{
    const struct vec *packages = packages_in(packages_new(cli->arena), dir);
    const struct package *package = packages->n ? packages->at[0] : &(struct package){0};

    return arena_make(cli->arena, struct stored_wheel, dir, package->name, package->version);
}

/* NULL unless `fix` has made the directory. */
static struct stored_wheel *read_stored(struct cli *cli, const char *dir)
{
    const char *mark = fs_head(cli->arena, path_join(cli->arena, dir, MARK));

    if (!mark || !text_after(mark, MARK_HEADER))
        return NULL;

    struct stored_wheel *wheel = describe(cli, dir);
    const char *hash = strstr(mark, "\nsha");

    wheel->hash =
        hash ? text_slice(cli->arena, hash + 1, strspn(hash + 1, LETTERS DIGITS ":")) : NULL;
    return wheel;
}

struct vec wheels_list(struct cli *cli, const char *store)
{
    struct vec dirs = {0}, wheels = {0};

    if (store)
        fs_glob(&(struct fs){cli->arena}, wheels_of(cli, store), "*", &dirs);
    vec_each(const char, dir, &dirs) {
        const struct stored_wheel *wheel = read_stored(cli, dir);

        if (wheel)
            vec_push(cli->arena, &wheels, wheel);
    }
    return wheels;
}

/* The sonames of a library's valid copies in the directory, where searches look. Read afresh. */
static struct vec sonames_in(struct cli *cli, const char *dir, const struct library *library)
{
    struct machine machine;

    machine_init(&machine, cli->arena, NULL);

    struct vec dirs =
        places_dirs(&machine, &(struct place){dir, places_in_wheels(cli->arena, library)});
    struct vec files = {0}, sonames = {0};

    vec_each(const char, lib, &dirs)
        fs_glob(&machine.fs, lib, text_format(cli->arena, "%s.so*", library->stem), &files);
    vec_each(const char, path, &files) {
        struct object *file = machine_valid_object(&machine, path);

        if (file)
            vec_add(cli->arena, &sonames, object_name(&machine, file)->soname);
    }
    return sonames;
}

const char *wheels_soname(struct cli *cli, const struct stored_wheel *wheel)
{
    struct vec releases = wheel->name ? catalog_wheel(cli->machine, wheel->name) : (struct vec){0};

    vec_each(const struct release, release, &releases) {
        struct vec sonames = sonames_in(cli, wheel->dir, release_library(release));

        if (sonames.n)
            return sonames.at[0];
    }
    return NULL;
}

/* The soname by which a stored wheel answers what is wanted, or NULL if it does not. */
static const char *answer_in(struct cli *cli, const struct stored_wheel *stored,
                             const struct wheel *wanted)
{
    if (!wanted->soname)
        return wheels_soname(cli, stored);

    struct vec sonames =
        sonames_in(cli, stored->dir, catalog_name(cli->machine, wanted->soname)->library);

    vec_each(const char, soname, &sonames)
        if (version_extends(soname, wanted->soname))
            return soname;
    return NULL;
}

bool wheels_match(struct cli *cli, const struct stored_wheel *wheel, const char *requirement)
{
    const char *name = catalog_package(cli->arena, requirement);

    return wheel->name && streq(wheel->name, name) &&
           specifiers_admit(cli->arena, requirement + strlen(name), wheel->version);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)status, (void)kind, (void)position;
    return remove(path);
}

/* Follows no link. Returns 0 or an errno value. */
static int remove_tree(const char *path)
{
    return nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ? 0 : errno;
}

/* An installer may copy the modes of its cache, which was filled under another umask. */
static int apply_umask(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    mode_t mask = umask(0), mode = status->st_mode & S_IXUSR ? 0777 : 0666;

    (void)position;
    umask(mask);
    return kind == FTW_SL
               ? 0
               : chmod(path, (mode & ~mask) | (kind == FTW_D ? status->st_mode & S_ISGID : 0));
}

/* Takes the lock, and clears what an interrupted run has left. False after saying why it cannot. */
static bool lock(struct cli *cli, const char *wheels)
{
    if (!entry_lock_dir(cli, wheels))
        return false;

    int error = remove_tree(path_join(cli->arena, wheels, WORK));

    if (error) {
        output_failure(cli, wheels, error);
        entry_unlock_dir();
    }
    return !error;
}

/* Moves the wheel from the work directory into the store. Returns 0 or an errno value. */
static int publish(struct cli *cli, struct wheel *wheel, const struct stored_wheel *arrived)
{
    struct arena *arena = cli->arena;
    const char *work = path_dir(arena, arrived->dir);
    const char *dir = text_format(arena, "%s/%s-%s-" ELF_ARCH, path_dir(arena, work), arrived->name,
                                  arrived->version);
    const char *mark = text_format(arena, MARK_HEADER "1\n%s\n%s\n", wheel->requirement,
                                   arrived->hash ? arrived->hash : "");

    while (fs_exists(arena, dir) && !read_stored(cli, dir))
        dir = text_format(arena, "%s+", dir);
    wheel->dir = dir;

    int error = entry_write_text(cli, arrived->dir, MARK, mark);

    if (!error && nftw(arrived->dir, apply_umask, 16, FTW_PHYS) != 0)
        error = errno;
    /* An earlier copy goes into the work directory, which is then removed. */
    if (!error && rename(dir, path_join(arena, work, "old")) != 0 && errno != ENOENT)
        error = errno;
    return error || rename(arrived->dir, dir) == 0 ? error : errno;
}

static void fetch(struct cli *cli, const char *wheels, struct wheel *wheel)
{
    const char *work = path_join(cli->arena, wheels, WORK),
               *target = path_join(cli->arena, work, "new");
    int error = entry_make_dirs(cli, target, 0777);
    const char *hash = error ? NULL : pip_install(cli, wheel, target, work);

    if (wheel->status == WHEEL_INSTALLED) {
        struct stored_wheel *arrived = describe(cli, target);

        arrived->hash = hash;
        if (!wheels_match(cli, arrived, wheel->requirement))
            output_error(cli, "%s was asked for, but the installer gave %s", wheel->requirement,
                         arrived->name ? text_printable(cli->arena, arrived->version) : "nothing");
        else if (!answer_in(cli, arrived, wheel))
            output_error(cli, "%s does not hold %s", wheel->requirement,
                         wheel->soname ? wheel->soname : "its library");
        else
            error = publish(cli, wheel, arrived);
    }
    if (error)
        output_failure(cli, wheels, error);
    if (wheel->status != WHEEL_INTERRUPTED && (error || !wheel->dir))
        wheel->status = WHEEL_FAILED;
    remove_tree(work);
}

/* The directory of a wheel that will do, such as one that another run has just fetched; or NULL. */
static const char *find_stored(struct cli *cli, const struct store *store,
                               const struct wheel *wheel)
{
    struct vec wheels = wheels_list(cli, store->files);
    const char *pin = specifiers_pin(cli->arena, wheel->requirement);
    bool exact = pin && !text_ends(pin, "*");

    vec_each(const struct stored_wheel, stored, &wheels)
        if (wheels_match(cli, stored, wheel->requirement) && answer_in(cli, stored, wheel) &&
            (exact || !vec_has(&store->judged, path_base(stored->dir))) &&
            (!wheel->hashes.n || (stored->hash && vec_has(&wheel->hashes, stored->hash))))
            return stored->dir;
    return NULL;
}

static bool link_from_searched(struct cli *cli, const struct store *store, const char *dir)
{
    const char *wheels = store->searched ? wheels_of(cli, store->searched) : NULL;

    if (wheels && fs_same(cli->arena, wheels, path_dir(cli->arena, dir)))
        return true;

    int error =
        wheels ? entry_write(cli, wheels, entry_link(cli, path_base(dir), dir), true) : ENOENT;

    /* The same release is there already, as a directory. */
    if (error && error != EISDIR)
        output_error(cli, "%s is not searched, as no link to it can be made in %s: %s",
                     text_printable(cli->arena, dir),
                     wheels ? text_printable(cli->arena, store->searched) : "a home",
                     strerror(error));
    return !error || error == EISDIR;
}

/* Why nothing could be loaded from the directory, or NULL. */
static const char *obstacle(struct cli *cli, const struct store *store, const char *wheels)
{
    struct statvfs mount;

    if (statvfs(wheels, &mount) == 0 && (mount.f_flag & ST_NOEXEC))
        return "its file system is mounted noexec";
    if ((store->shared || cli->store) &&
        fs_open_to_all(cli->arena, path_join(cli->arena, wheels, ".")))
        return "any user can write to it or above it";
    return NULL;
}

static bool remove_others(struct cli *cli, const struct store *store, const struct wheel *wheel)
{
    const struct stored_wheel *kept = describe(cli, wheel->dir);
    struct vec wheels = wheels_list(cli, store->searched), others = {0};

    vec_each(const struct stored_wheel, other, &wheels)
        if (other->name && streq(other->name, kept->name) &&
            !streq(other->version, kept->version) && answer_in(cli, other, wheel))
            vec_push(cli->arena, &others, other);
    return !others.n || wheels_remove(cli, store, store->searched, &others);
}

void wheels_install(struct cli *cli, const struct store *store, struct wheel *wheel)
{
    const char *wheels = wheels_of(cli, store->files);
    int error = entry_make_dirs(cli, wheels, 0777);
    const char *reason = obstacle(cli, store, wheels);

    wheel->status = WHEEL_FAILED;
    if (error)
        output_failure(cli, wheels, error);
    else if (reason)
        output_error(cli,
                     "nothing could be loaded from %s, since %s; name another place with --store",
                     text_printable(cli->arena, wheels), reason);
    if (error || reason || !lock(cli, wheels))
        return;
    if ((wheel->dir = find_stored(cli, store, wheel)))
        wheel->status = WHEEL_INSTALLED;
    else
        fetch(cli, wheels, wheel);
    entry_unlock_dir();
    if (wheel->status != WHEEL_INSTALLED)
        return;

    /* A lock names all the releases that are to stay. */
    bool replaces = !store->shared && wheel->soname;

    wheel->soname = answer_in(cli, describe(cli, wheel->dir), wheel);
    if (!link_from_searched(cli, store, wheel->dir) ||
        (replaces && !remove_others(cli, store, wheel)))
        wheel->status = WHEEL_FAILED;
}

bool wheels_remove(struct cli *cli, const struct store *store, const char *from,
                   const struct vec *wheels)
{
    const char *dir = wheels_of(cli, from), *work = path_join(cli->arena, dir, WORK);
    int error = 0;

    if (!fs_exists(cli->arena, dir))
        return true;
    if (!lock(cli, dir))
        return false;
    vec_each(const struct stored_wheel, wheel, wheels) {
        const char *link = store->searched ? path_join(cli->arena, wheels_of(cli, store->searched),
                                                       path_base(wheel->dir))
                                           : wheel->dir;
        const char *target = fs_readlink(cli->arena, link);

        if (target && streq(target, wheel->dir))
            unlink(link);
        /* It disappears whole, as it came. */
        if (!error && (error = rename(wheel->dir, work) == 0 ? remove_tree(work) : errno))
            output_failure(cli, wheel->dir, error);
    }
    entry_unlock_dir();
    if (!store->shared && rmdir(wheels_of(cli, store->searched)) == 0)
        rmdir(store->searched);
    return !error;
}
