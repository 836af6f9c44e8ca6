#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/hash.h"

struct entry *entry_link(struct cli *cli, const char *name, const char *target)
{
    return arena_make(cli->arena, struct entry, name, target);
}

/* Through a link, $ORIGIN would be the link's directory. */
static bool relies_on_origin(struct cli *cli, const struct plan *plan, struct object *target)
{
    const struct elf *elf = target->elf;
    const char *path = elf_search_path(elf);

    if (!path || !strstr(path, "ORIGIN"))
        return false;
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (edge->from && edge->from->object->elf == elf && edge->to && !edge->remap &&
            vec_has(edge->from->object->own_dirs, path_dir(cli->arena, edge->to->object->path)))
            return true;
    return false;
}

struct entry *entry_for_remap(struct cli *cli, const struct plan *plan, const struct remap *remap)
{
    struct entry *entry = entry_link(cli, text_copy(cli->arena, remap->name),
                                     text_copy(cli->arena, object_real_path(remap->target)));
    struct remap linked = *remap;

    /*
     * ldconfig files a library under its soname, and under a link's name only if that is a
     * prefix.
     */
    linked.linked |= !catalog_is_link_name(catalog_name(cli->machine, remap->name));
    if (remap_needs_alias(&linked) || relies_on_origin(cli, plan, remap->target)) {
        linked.linked = true;

        struct alias alias = remap_alias(cli->arena, &linked);

        entry->bytes = alias_write(cli->arena, &alias);
    }
    return entry;
}

uint64_t entry_hash(const struct entry *entry)
{
    return entry->bytes.size ? hash_bytes(entry->bytes.data, entry->bytes.size)
                             : hash_text(entry->target);
}

uint64_t entry_hash_at(struct cli *cli, const char *path)
{
    enum {
        LARGEST_ALIAS = 64 << 20,
        NOT_OURS = 1
    };
    const char *target = fs_readlink(cli->arena, path);
    struct fs_file file;

    if (target)
        return hash_text(target);
    if (!fs_map(cli->arena, path, &file))
        return fs_exists(cli->arena, path) ? NOT_OURS : 0;
    return file.size <= LARGEST_ALIAS ? hash_bytes(file.data, file.size) : NOT_OURS;
}

int entry_make_dirs(struct cli *cli, const char *dir, mode_t mode)
{
    int error = mkdir(dir, mode) == 0 ? 0 : errno;

    if (error == ENOENT && !streq(dir, path_dir(cli->arena, dir)) &&
        !(error = entry_make_dirs(cli, path_dir(cli->arena, dir), mode)))
        error = mkdir(dir, mode) == 0 ? 0 : errno;
    return error == EEXIST ? 0 : error;
}

static int create(const char *path, const struct entry *entry)
{
    if (entry->target && !entry->bytes.size)
        return symlink(entry->target, path) == 0 ? 0 : errno;

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return errno;

    int error = fs_write(fd, entry->bytes.data, entry->bytes.size);

    if (!error && fsync(fd) != 0)
        error = errno;
    return close(fd) == 0 || error ? error : errno;
}

int entry_write(struct cli *cli, const char *dir, const struct entry *entry, bool replace)
{
    const char *path = path_join(cli->arena, dir, entry->name),
               *parent = path_dir(cli->arena, path);
    unsigned long long unique; /* Process IDs repeat among the hosts that share a directory. */
    int error =
        getrandom(&unique, sizeof(unique), 0) < 0 ? errno : entry_make_dirs(cli, parent, 0777);

    if (error)
        return error;

    const char *temporary = text_format(cli->arena, "%s/.cudashim-%016llx", parent, unique);

    /* link() is the rename that never replaces, on NFS too. */
    if (!(error = create(temporary, entry)) &&
        (replace ? rename(temporary, path) : link(temporary, path)) != 0)
        error = errno;
    unlink(temporary);
    return error;
}

int entry_write_text(struct cli *cli, const char *dir, const char *name, const char *text)
{
    return entry_write(cli, dir, &(struct entry){name, .bytes = {text, strlen(text)}}, true);
}

void entry_share_if_root(void)
{
    if (geteuid() == 0)
        umask(022);
}

static struct {
    const char *path;
    int fd;
} held;

void entry_unlock_dir(void)
{
    if (!held.path)
        return;
    unlink(held.path);
    close(held.fd);
    held.path = NULL;
}

/* The lock is on a file, since on NFS one on a directory holds only for this host. */
bool entry_lock_dir(struct cli *cli, const char *dir)
{
    const char *path = path_join(cli->arena, dir, ".cudashim-lock");
    int error = entry_make_dirs(cli, dir, 0777);
    struct stat locked, named;

    /* Whoever cannot write there is in nobody's way. */
    while (!error && !held.path && access(dir, W_OK) == 0) {
        int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);

        if (fd < 0) {
            error = errno;
            break;
        }
        if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
            output_error(cli, "waiting for another cudashim in %s",
                         text_printable(cli->arena, dir));
            flock(fd, LOCK_EX);
        }
        /* The run that held it has removed it. */
        if (fstat(fd, &locked) != 0 || stat(path, &named) != 0 || locked.st_ino != named.st_ino) {
            close(fd);
            continue;
        }
        held.path = path;
        held.fd = fd;
        (void)atexit(entry_unlock_dir);
    }
    if (error)
        output_failure(cli, dir, error);
    return !error;
}
