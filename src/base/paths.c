/* The part of fs.h that works out paths. */
#include "base/fs.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

static const char *search_path(void)
{
    const char *variable = getenv("PATH");

    return variable ? variable : "/bin:/usr/bin";
}

size_t fs_which_size(const char *command)
{
    size_t size = strlen(search_path()) + strlen(command) + sizeof("./");

    return size < PATH_MAX ? size : PATH_MAX;
}

const char *fs_which(const char *command, char *buffer)
{
    const char *dir = search_path();
    struct stat status;

    if (strchr(command, '/'))
        return command;
    for (const char *end = dir; *end; dir = end + 1) {
        size_t length = (size_t)((end = strchrnul(dir, ':')) - dir);

        if (length + strlen(command) + sizeof("./") > PATH_MAX)
            continue;
        stpcpy(stpcpy(mempcpy(buffer, dir, length), length ? "/" : "./"), command);
        if (access(buffer, X_OK) == 0 && stat(buffer, &status) == 0 && S_ISREG(status.st_mode))
            return buffer;
    }
    return NULL;
}

const char *fs_identity(struct arena *arena, const struct stat *status)
{
    enum {
        WIDTH = 16
    };
    char *text = arena_alloc(arena, 2 * WIDTH + 1);

    for (unsigned i = 0; i < WIDTH; i++) {
        text[i] = (char)('a' + (status->st_ino >> 4 * i & 15));
        text[WIDTH + i] = (char)('a' + (status->st_dev >> 4 * i & 15));
    }
    return text;
}

bool fs_same(struct arena *arena, const char *a, const char *b)
{
    struct stat x, y;

    return streq(a, b) || (fs_stat(arena, a, &x) && fs_stat(arena, b, &y) && x.st_dev == y.st_dev &&
                           x.st_ino == y.st_ino);
}

const char *fs_follow(struct arena *arena, const char *path)
{
    enum {
        KERNEL_LINK_LIMIT = 40
    };
    const char *target;

    for (int i = 0; i < KERNEL_LINK_LIMIT && (target = fs_readlink(arena, path)); i++)
        path = *target == '/' ? target : path_join(arena, path_dir(arena, path), target);
    return path;
}

const char *fs_absolute(struct arena *arena, const char *path)
{
    if (*path == '/')
        return path;

    char *cwd = arena_take(arena, PATH_MAX);

    if (!getcwd(cwd, PATH_MAX))
        return path;
    arena_trim(arena, cwd, strlen(cwd) + 1);
    while (text_after(path, "./"))
        path += 2;
    return streq(path, ".") ? cwd : path_join(arena, cwd, path);
}

const char *fs_tidy(struct arena *arena, const char *path)
{
    if (*path != '/' || (!strstr(path, "/../") && !strstr(path, "/./")))
        return path;

    struct vec components = text_split(arena, path, "/"), kept = {0};

    vec_each(const char, component, &components) {
        if (streq(component, ".."))
            kept.n -= kept.n > 0;
        else if (*component && !streq(component, "."))
            vec_push(arena, &kept, component);
    }

    const char *tidy = path_join(arena, "/", text_join(arena, &kept, "/"));

    return fs_same(arena, tidy, path) ? tidy : path;
}

bool fs_open_to_all(struct arena *arena, const char *path)
{
    struct stat status;
    uid_t owner_below = 0;

    for (unsigned height = 0; fs_stat(arena, path, &status); height++) {
        /* A sticky directory such as /tmp protects a subdirectory, but anyone may have made it. */
        bool protects = height > 1 && (status.st_mode & S_ISVTX) &&
                        (owner_below == 0 || owner_below == geteuid());

        if ((status.st_mode & S_IWOTH) && !protects)
            return true;
        if (streq(path, "/") || streq(path, "."))
            return false;
        owner_below = status.st_uid;
        path = path_dir(arena, path);
    }
    return true;
}
