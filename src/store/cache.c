#include "store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/hash.h"

/* Its path goes into the loader's variables, which have no quoting. */
static bool is_usable(struct cli *cli, const char *root)
{
    struct stat status;
    struct statvfs mount;

    return root && !strpbrk(root, " :;$") && entry_make_dirs(cli, root, 0700) == 0 &&
           lstat(root, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && statvfs(root, &mount) == 0 &&
           !(mount.f_flag & ST_NOEXEC);
}

/* Returns 0 or an errno value. */
static int fill(struct cli *cli, const char *dir, const struct vec *entries)
{
    vec_each(const struct entry, entry, entries) {
        uint64_t there = entry_hash_at(cli, path_join(cli->arena, dir, entry->name));
        /* Replace only a damaged file: on NFS, a process on another host may have it mapped. */
        int error = there == entry_hash(entry) ? 0 : entry_write(cli, dir, entry, there != 0);

        if (error && error != EEXIST)
            return error;
    }
    return 0;
}

const char *cache_dir(struct cli *cli, const struct vec *entries)
{
    struct arena *arena = cli->arena;
    const char *xdg = environment_dir("XDG_CACHE_HOME"), *home = environment_dir("HOME");
    const char *tmp = environment_dir("TMPDIR");
    /* Containers and batch jobs often have no home that can hold code. */
    const char *in_home = home ? path_join(arena, home, ".cache/cudashim") : NULL;
    const char *roots[] = {
        xdg ? path_join(arena, xdg, "cudashim") : in_home,
        text_format(arena, "%s/cudashim-%u", tmp ? tmp : "/tmp", geteuid()),
    };
    struct vec contents = {0};
    int error = 0;

    vec_each(const struct entry, entry, entries)
        vec_push(arena, &contents,
                 text_format(arena, "%" PRIx64 " %s", entry_hash(entry), entry->name));

    uint64_t hash = hash_text(text_join(arena, &contents, "\n"));

    for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
        const char *dir =
            is_usable(cli, roots[i]) ? text_format(arena, "%s/%016" PRIx64, roots[i], hash) : NULL;

        if (!(error = dir ? fill(cli, dir, entries) : EACCES))
            return dir;
    }
    arena_fail(arena, error,
               text_format(arena, "no private directory (set XDG_CACHE_HOME): %s", roots[1]));
}
