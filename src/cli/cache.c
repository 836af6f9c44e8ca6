#include "cli/cache.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "search/environment.h"

/* Its path goes into the loader's variables, which have no quoting. */
static bool is_usable(struct cli *cli, const char *root)
{
    struct stat status;

    return !strpbrk(root, " :;$") && entry_make_dirs(cli, root, 0700) == 0 &&
           lstat(root, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && access(root, W_OK) == 0;
}

/* Containers and batch jobs often have no home that they can write to. */
static const char *cache_root(struct cli *cli)
{
    const char *xdg = environment_dir("XDG_CACHE_HOME"), *home = environment_dir("HOME");
    const char *tmp = environment_dir("TMPDIR");
    const char *root = xdg    ? path_join(cli->arena, xdg, "cudashim")
                       : home ? path_join(cli->arena, home, ".cache/cudashim")
                              : NULL;

    if (root && is_usable(cli, root))
        return root;
    root = text_format(cli->arena, "%s/cudashim-%u", tmp ? tmp : "/tmp", geteuid());
    if (!is_usable(cli, root))
        arena_fail(cli->arena, EACCES,
                   text_format(cli->arena, "no private directory (set XDG_CACHE_HOME): %s", root));
    return root;
}

const char *cache_dir(struct cli *cli, const struct vec *entries)
{
    struct vec contents = {0};

    vec_each(const struct entry, entry, entries)
        vec_push(cli->arena, &contents,
                 text_format(cli->arena, "%" PRIx64 " %s", entry_hash(entry), entry->name));

    const char *dir = text_format(cli->arena, "%s/%016" PRIx64, cache_root(cli),
                                  text_hash(text_join(cli->arena, &contents, "\n")));

    vec_each(const struct entry, entry, entries) {
        const char *path = path_join(cli->arena, dir, entry->name);
        /* Replacing a file would pull it from under another host's process. */
        int error = fs_exists(cli->arena, path) ? 0 : entry_write(cli, dir, entry, false);

        if (error && error != EEXIST)
            arena_fail(cli->arena, error, path);
    }
    return dir;
}
