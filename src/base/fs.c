#include "base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

/* Returns `succeeded`, having ended the job if errno says anything other than "absent". */
static bool present(struct arena *arena, const char *path, bool succeeded)
{
    if (succeeded)
        return true;

    int error = errno;

    switch (error) {
    case ENOENT:
    case ENOTDIR:
    case EACCES:
    case EPERM:
    case ELOOP:
    case ENAMETOOLONG:
    case EISDIR:
    case ENXIO:  /* a socket */
    case EINVAL: /* not a link */
        return false;
    default:
        arena_fail(arena, error, text_copy(arena, path));
    }
}

/* Opens arena->fd. Until fs_close, a failure of the job closes it. */
static bool start(struct arena *arena, const char *path, int flags)
{
    flags |= O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    arena->fd = (int)TEMP_FAILURE_RETRY(open(path, flags));
    arena->holds_fd = arena->fd >= 0;
    return present(arena, path, arena->holds_fd);
}

void fs_close(struct arena *arena)
{
    arena->holds_fd = false;
    close(arena->fd);
}

bool fs_stat(struct arena *arena, const char *path, struct stat *status)
{
    return present(arena, path, stat(path, status) == 0);
}

bool fs_exists(struct arena *arena, const char *path)
{
    return present(arena, path, access(path, F_OK) == 0);
}

bool fs_open(struct arena *arena, const char *path, struct stat *status, struct fs_source *source)
{
    if (!start(arena, path, 0))
        return false;
    if (fstat(arena->fd, status) != 0)
        arena_fail(arena, errno, path);
    *source = (struct fs_source){arena, path, NULL,
                                 S_ISREG(status->st_mode) ? (size_t)status->st_size : 0};
    return true;
}

/* Returns how many of the bytes the file still has. */
static size_t read_range(const struct fs_source *source, size_t offset, size_t size, char *buffer)
{
    size_t done = 0;
    ssize_t length = 1;

    while (done < size &&
           (length = TEMP_FAILURE_RETRY(
                pread(source->arena->fd, buffer + done, size - done, (off_t)(offset + done)))) > 0)
        done += (size_t)length;
    if (length < 0)
        arena_fail(source->arena, errno, source->path);
    return done;
}

void fs_copy(const struct fs_source *source, size_t offset, size_t size, char *buffer)
{
    if (source->data) {
        memcpy(buffer, source->data + offset, size);
        return;
    }

    size_t done = read_range(source, offset, size, buffer);

    memset(buffer + done, 0, size - done);
}

const char *fs_view(const struct fs_source *source, size_t offset, size_t size)
{
    enum {
        CHEAPER_TO_READ = 20 * 1024
    };

    if (source->data)
        return source->data + offset;
    if (size > CHEAPER_TO_READ || (source->arena->fixed && size > source->arena->room / 2))
        return arena_map(source->arena, source->arena->fd, offset, size, source->path);

    char *buffer = (char *)arena_take(source->arena, offset % 8 + size) + offset % 8;

    fs_copy(source, offset, size, buffer);
    return buffer;
}

bool fs_map(struct arena *arena, const char *path, struct fs_file *file)
{
    struct fs_source source;

    if (!fs_open(arena, path, &file->stat, &source))
        return false;
    file->data = fs_view(&source, 0, source.size);
    file->size = source.size;
    fs_close(arena);
    return true;
}

bool fs_read(struct arena *arena, const char *path, size_t limit, struct fs_file *file)
{
    struct fs_source source;

    if (!fs_open(arena, path, &file->stat, &source))
        return false;

    size_t size = source.size <= limit ? source.size : 0;
    char *data = arena_take(arena, size + 1);

    file->size = read_range(&source, 0, size, data);
    file->data = data;
    data[file->size] = '\0';
    fs_close(arena);
    return true;
}

/* Ends the text that a system call put into the arena's latest allocation. */
static char *terminated(struct arena *arena, const char *path, char *text, ssize_t length)
{
    arena_trim(arena, text, length < 0 ? 0 : (size_t)length + 1);
    if (!present(arena, path, length >= 0))
        return NULL;
    text[length] = '\0';
    return text;
}

char *fs_head(struct arena *arena, const char *path)
{
    enum {
        SIZE = 4096
    };

    if (!start(arena, path, 0))
        return NULL;

    char *text = arena_take(arena, SIZE + 1);

    text = terminated(arena, path, text, TEMP_FAILURE_RETRY(read(arena->fd, text, SIZE)));
    fs_close(arena);
    return text;
}

char *fs_readlink(struct arena *arena, const char *path)
{
    char *target = arena_take(arena, PATH_MAX + 1);

    return terminated(arena, path, target, readlink(path, target, PATH_MAX));
}

/* The entries stay where the kernel wrote them, and no DIR is left to leak on failure. */
static void read_entries(struct arena *arena, const char *dir, struct vec *entries)
{
    enum {
        BATCH = 16 * 1024
    };
    long size;

    do {
        char *batch = arena_take(arena, BATCH);

        size = syscall(SYS_getdents64, arena->fd, batch, BATCH);
        arena_trim(arena, batch, size < 0 ? 0 : (size_t)size);
        present(arena, dir, size >= 0);
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)(batch + at);

            if (entry->d_name[0] != '.')
                vec_push(arena, entries, entry);
            at += entry->d_reclen;
        }
    } while (size > 0);
}

struct vec fs_entries(struct arena *arena, const char *dir)
{
    struct vec entries = {0};

    if (start(arena, dir, O_DIRECTORY)) {
        read_entries(arena, dir, &entries);
        fs_close(arena);
    }
    return entries;
}

const struct vec *fs_list(struct fs *fs, const char *dir)
{
    void **slot = map_slot(fs->arena, &fs->listings, dir);

    if (!*slot) {
        struct vec entries = fs_entries(fs->arena, dir);

        *slot = arena_dup(fs->arena, &entries, sizeof(entries));
    }
    return *slot;
}

void fs_glob(struct fs *fs, const char *root, const char *pattern, struct vec *paths)
{
    struct arena *arena = fs->arena;
    const char *wildcard = strpbrk(pattern, "*?["), *begin = wildcard;

    pattern += strspn(pattern, "/");
    if (!wildcard) {
        vec_push(arena, paths, *pattern ? path_join(arena, root, pattern) : root);
        return;
    }
    while (begin > pattern && begin[-1] != '/')
        begin--;
    if (begin > pattern)
        root = path_join(arena, root, text_slice(arena, pattern, (size_t)(begin - pattern) - 1));

    const char *rest = strchrnul(wildcard, '/');
    const char *component = text_slice(arena, begin, (size_t)(rest - begin));
    const struct vec *entries = fs_list(fs, root);
    struct vec names = {0};

    vec_each(const struct dirent64, entry, entries)
        if (text_matches(component, entry->d_name))
            vec_push(arena, &names, entry->d_name);
    vec_sort(&names);
    vec_each(const char, name, &names)
        fs_glob(fs, path_join(arena, root, name), rest, paths);
}

int fs_write(int fd, const void *data, size_t size)
{
    sigset_t signals, saved, pending;
    int error = 0;

    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &signals, &saved); /* On Linux, this thread's mask alone. */
    sigpending(&pending);

    for (const char *rest = data; size && !error;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, rest, size));

        if (written <= 0) {
            error = written < 0 ? errno : EIO;
        } else {
            rest += written;
            size -= (size_t)written;
        }
    }

    int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;

    if ((error == EPIPE || error == EFBIG) && !sigismember(&pending, raised)) {
        sigemptyset(&signals);
        sigaddset(&signals, raised);
        sigtimedwait(&signals, NULL, &(struct timespec){0});
    }
    sigprocmask(SIG_SETMASK, &saved, NULL);
    return error;
}
