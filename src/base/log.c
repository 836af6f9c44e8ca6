#include "base/log.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/hash.h"
#include "base/text.h"

struct said {
    struct said *next;
    uint64_t hash;
};

static struct said *_Atomic said;

/* Without memory to remember it, a line is repeated rather than lost. */
static bool first_time(const char *key)
{
    uint64_t hash = hash_text(key);
    struct said *head = said, *entry = malloc(sizeof(*entry));

    do {
        for (const struct said *s = head; s; s = s->next) {
            if (s->hash == hash) {
                free(entry);
                return false;
            }
        }
        if (entry)
            *entry = (struct said){head, hash};
    } while (entry && !atomic_compare_exchange_weak(&said, &head, entry));
    return true;
}

/* In UTC, by hand: gmtime_r takes a lock that fork may have left held, and sets the time zone. */
static const char *timestamp(struct arena *arena)
{
    static const char month_lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    long now = time(NULL), day = now / 86400, second = now % 86400;
    int year = 1970, month = 0;

    for (;;) {
        bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        int length = month_lengths[month] + (month == 1 && leap);

        if (day < length)
            break;
        day -= length;
        year += month == 11;
        month = (month + 1) % 12;
    }
    return text_format(arena, "%d-%02d-%02ldT%02ld:%02ld:%02ldZ", year, month + 1, day + 1,
                       second / 3600, second / 60 % 60, second % 60);
}

/* Many users and programs share a file or the system's log. */
static const char *origin(struct arena *arena)
{
    char *executable = arena_alloc(arena, PATH_MAX); /* the caller's stack may be small */

    if (readlink("/proc/self/exe", executable, PATH_MAX - 1) < 0)
        *executable = '?';
    return text_format(arena, "uid=%u exe=%s", geteuid(), text_printable(arena, executable));
}

static bool to_file(struct arena *arena, const char *path, const char *message)
{
    struct utsname host = {0};

    uname(&host);

    const char *line =
        text_format(arena, "%s %s [%d] %s cudashim: %s\n", timestamp(arena),
                    text_printable(arena, host.nodename), getpid(), origin(arena), message);
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);

    if (fd < 0)
        return false;

    int error = fs_write(fd, line, strlen(line));

    close(fd);
    return error == 0;
}

/* Not syslog(3), which shares the program's connection, keeps it open, and can block. */
static bool to_syslog(struct arena *arena, const char *message)
{
    static const struct sockaddr_un address = {AF_UNIX, _PATH_LOG};
    const char *line = text_format(arena, "<%d>cudashim[%d]: %s %s", LOG_USER | LOG_NOTICE,
                                   getpid(), origin(arena), message);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return false;

    ssize_t sent = sendto(fd, line, strlen(line), MSG_NOSIGNAL, (const struct sockaddr *)&address,
                          sizeof(address));

    close(fd);
    return sent >= 0;
}

/* Whether the file on descriptor 2, which may be write-only, has a null byte near its end. */
static bool ends_as_binary(off_t size)
{
    struct flock lock = {.l_type = F_WRLCK};

    /* Closing another descriptor of the file would release the program's locks on it. */
    if (fcntl(STDERR_FILENO, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK)
        return false;

    char tail[256];
    int fd = open("/proc/self/fd/2", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    off_t start = size > (off_t)sizeof(tail) ? size - (off_t)sizeof(tail) : 0;
    ssize_t length = fd < 0 ? 0 : pread(fd, tail, sizeof(tail), start);

    if (fd >= 0)
        close(fd);
    return length > 0 && memchr(tail, '\0', (size_t)length);
}

/*
 * A program that has closed standard error gets descriptor 2 for the next thing that it opens. What
 * is inherited or redirected is not closed on exec. If it is a file, it must hold text, and a write
 * must add to its end.
 */
static bool stderr_is_for_messages(void)
{
    struct stat status;

    /* Without the stream's lock, which a thread that waits for the loader's may hold. */
    if (fileno_unlocked(stderr) < 0)
        return false;
    /* Node's libuv marks the standard descriptors to close on exec, but keeps them open. */
    if (fcntl(STDERR_FILENO, F_GETFD) != 0 && !dlsym(RTLD_DEFAULT, "uv_disable_stdio_inheritance"))
        return isatty(STDERR_FILENO);
    if (fstat(STDERR_FILENO, &status) != 0 || S_ISBLK(status.st_mode))
        return false;
    if (!S_ISREG(status.st_mode))
        return true;

    bool appends = (fcntl(STDERR_FILENO, F_GETFL) & O_APPEND) ||
                   lseek(STDERR_FILENO, 0, SEEK_CUR) >= status.st_size;

    return appends && !(status.st_size && ends_as_binary(status.st_size));
}

static void emit(struct arena *arena, const struct log *log, const char *message)
{
    const char *to = log->destination;

    message = text_printable(arena, message);
    if (to && (*to == '/' ? to_file(arena, to, message) : to_syslog(arena, message)))
        return;

    const char *line = text_format(arena, "cudashim: %s\n", message);

    if (stderr_is_for_messages())
        fs_write(STDERR_FILENO, line, strlen(line));
}

void log_debug(struct arena *arena, const struct log *log, const char *message)
{
    if (log->level >= LOG_LEVEL_DEBUG)
        emit(arena, log, message);
}

void log_once(struct arena *arena, const struct log *log, const char *key, const char *message)
{
    if (log->level >= LOG_LEVEL_INFO && first_time(key))
        emit(arena, log, message);
}
