#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define MARK ".cudashim"
#define MARK_HEADER "cudashim wheel "
/* Its dot hides it from every search. Only the holder of the lock uses it. */
#define WORK ".work"

static const char *wheels_of(struct cli *cli, const char *store)
{
    return path_join(cli->arena, store, STORE_WHEELS);
}

static bool is_ours(struct cli *cli, const char *dir)
{
    const char *text = fs_head(cli->arena, path_join(cli->arena, dir, MARK));

    return text && text_after(text, MARK_HEADER);
}

const char *wheels_dir_name(struct arena *arena, const char *requirement)
{
    static const char spellings[][2][5] = {
        {"==", "-"}, {">=", "-ge-"}, {"<", "-lt-"}, {",", ""}, {".*", ""}};

    for (size_t i = 0; i < ARRAY_SIZE(spellings); i++)
        requirement = text_replace(arena, requirement, spellings[i][0], spellings[i][1]);
    return requirement;
}

const char *wheels_dir(struct cli *cli, const char *store, const char *requirement)
{
    const char *dir =
        path_join(cli->arena, wheels_of(cli, store), wheels_dir_name(cli->arena, requirement));

    while (fs_exists(cli->arena, dir) && !is_ours(cli, dir))
        dir = text_format(cli->arena, "%s+", dir);
    return dir;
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
static int make_readable(const char *path, const struct stat *status, int kind,
                         struct FTW *position)
{
    (void)position;
    return kind == FTW_SL ? 0 : chmod(path, status->st_mode & S_IXUSR ? 0755 : 0644);
}

/* Takes the lock, and clears what an interrupted run has left. Returns a descriptor, or -1. */
static int lock(struct cli *cli, const char *wheels)
{
    int fd = entry_lock_dir(cli, wheels);
    int error = fd < 0 ? 0 : remove_tree(path_join(cli->arena, wheels, WORK));

    if (!error)
        return fd;
    output_failure(cli, wheels, error);
    close(fd);
    return -1;
}

/* Whether the directory has a valid copy where searches look. It is read afresh. */
static bool holds(struct cli *cli, const char *dir, const char *soname)
{
    struct machine machine;

    machine_init(&machine, cli->arena, NULL);

    const struct libname *name = catalog_name(&machine, soname);
    struct place place = {dir, places_in_wheels(cli->arena, name->library)};
    struct vec dirs = places_dirs(&machine, &place), files = {0};

    vec_each(const char, lib, &dirs)
        fs_glob(&machine.fs, lib, text_format(cli->arena, "%s.so*", name->stem), &files);
    vec_each(const char, path, &files) {
        const struct object *file = machine_valid_object(&machine, path);

        if (file && (text_after(path_base(path), soname) || object_has_soname(file, soname)))
            return true;
    }
    return false;
}

/* A damaged earlier copy goes into the work directory, which is then removed. */
static int publish(struct cli *cli, const char *work, const char *target, const char *dir,
                   const char *requirement)
{
    const char *text = text_format(cli->arena, MARK_HEADER "1\n%s\n", requirement);
    int error = entry_write_text(cli, target, MARK, text);

    if (!error && nftw(target, make_readable, 16, FTW_PHYS) != 0)
        error = errno;
    if (!error && rename(dir, path_join(cli->arena, work, "old")) != 0 && errno != ENOENT)
        error = errno;
    return error || rename(target, dir) == 0 ? error : errno;
}

static enum pip_result fetch(struct cli *cli, const char *dir, const struct vec *installer,
                             const char *requirement, const char *soname)
{
    const char *work = path_join(cli->arena, path_dir(cli->arena, dir), WORK);
    const char *target = path_join(cli->arena, work, "new");
    int error = entry_make_dirs(cli, target, 0755);
    enum pip_result result =
        error ? PIP_FAILED : pip_install(cli, installer, requirement, target, work);

    if (result == PIP_INSTALLED && !holds(cli, target, soname)) {
        output_error(cli, "%s does not hold %s", requirement, soname);
        result = PIP_FAILED;
    } else if (result == PIP_INSTALLED) {
        error = publish(cli, work, target, dir, requirement);
    } else if (result == PIP_FAILED && !error) {
        output_error(cli,
                     "could not install %s; see the installer's message above. Without a network, "
                     "download the wheel elsewhere and name its directory in PIP_FIND_LINKS or "
                     "UV_FIND_LINKS",
                     requirement);
    }
    if (error)
        output_failure(cli, dir, error);
    remove_tree(work);
    return error ? PIP_FAILED : result;
}

static bool link_from_searched(struct cli *cli, const char *dir)
{
    const char *searched = environment_store(cli->machine);

    if (searched && fs_same(cli->arena, wheels_of(cli, searched), path_dir(cli->arena, dir)))
        return true;

    int error = searched ? entry_write(cli, wheels_of(cli, searched),
                                       entry_link(cli, path_base(dir), dir), true)
                         : ENOENT;

    if (error)
        output_error(cli, "%s is not searched, as no link to it can be made in %s: %s",
                     text_printable(cli->arena, dir),
                     searched ? text_printable(cli->arena, searched) : "a home", strerror(error));
    return !error;
}

enum pip_result wheels_install(struct cli *cli, const char *store, const struct vec *installer,
                               const char *requirement, const char *soname)
{
    /* What root installs is for every user of the machine. */
    mode_t mask = umask(022);
    const char *wheels = wheels_of(cli, store);
    int error = entry_make_dirs(cli, wheels, 0755), fd = -1;
    enum pip_result result = PIP_FAILED;

    if (error)
        output_failure(cli, wheels, error);
    else if (fs_open_to_all(cli->arena, path_join(cli->arena, wheels, ".")))
        output_error(cli, "any user can write to %s or above it, so nothing there would be loaded",
                     text_printable(cli->arena, wheels));
    else
        fd = lock(cli, wheels);
    if (fd >= 0) {
        const char *dir = wheels_dir(cli, store, requirement);

        result = holds(cli, dir, soname) ? PIP_INSTALLED
                                         : fetch(cli, dir, installer, requirement, soname);
        if (result == PIP_INSTALLED && !link_from_searched(cli, dir))
            result = PIP_FAILED;
        close(fd);
    }
    umask(mask);
    return result;
}

struct vec wheels_list(struct cli *cli, const char *store)
{
    struct vec all = {0}, ours = {0};

    fs_glob(&(struct fs){cli->arena}, wheels_of(cli, store), "*", &all);
    vec_each(const char, dir, &all)
        if (is_ours(cli, dir))
            vec_push(cli->arena, &ours, dir);
    return ours;
}

bool wheels_remove(struct cli *cli, const char *store)
{
    const char *wheels = wheels_of(cli, store), *work = path_join(cli->arena, wheels, WORK);
    const char *searched = environment_store(cli->machine);

    if (!fs_exists(cli->arena, wheels))
        return true;

    int fd = lock(cli, wheels), error = 0;
    struct vec dirs = wheels_list(cli, store);

    if (fd < 0)
        return false;
    vec_each(const char, dir, &dirs) {
        const char *link =
            searched ? path_join(cli->arena, wheels_of(cli, searched), path_base(dir)) : dir;
        const char *target = fs_readlink(cli->arena, link);
        const char *elsewhere = fs_readlink(cli->arena, dir);

        if (elsewhere)
            output_error(cli, "the files of %s stay; to remove them, name their store with --store",
                         text_printable(cli->arena, elsewhere));
        else if (target && streq(target, dir))
            unlink(link);
        /* It disappears whole, as it came. */
        if (!error && (error = rename(dir, work) == 0 ? remove_tree(work) : errno))
            output_failure(cli, dir, error);
    }
    close(fd);
    return !error;
}
