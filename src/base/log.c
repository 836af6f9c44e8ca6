#include "base/log.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/text.h"

struct said {
    struct said *next;
    uint64_t hash;
};

static struct said *_Atomic said;

/* Without memory to remember it, a line is repeated rather than lost. */
static bool first_time(const char *key)
{
    uint64_t hash = text_hash(key);
    struct said *head = atomic_load(&said), *entry = NULL;

    do {
        for (const struct said *s = head; s; s = s->next) {
            if (s->hash == hash) {
                free(entry);
                return false;
            }
        }
        if (!entry && !(entry = malloc(sizeof(*entry))))
            return true;
        *entry = (struct said){head, hash};
    } while (!atomic_compare_exchange_weak(&said, &head, entry));
    return true; /* NOLINT(clang-analyzer-unix.Malloc): the list holds it */
}

static bool append(const char *path, const char *line)
{
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);

    if (fd < 0)
        return false;

    int error = fs_write(fd, line, strlen(line));

    close(fd);
    return error == 0;
}

static void emit(struct arena *arena, const struct log *log, const char *key, const char *message)
{
    const char *line = text_format(arena, "cudashim: %s\n", text_printable(arena, message));

    if ((!key || first_time(key)) && !(log->path && append(log->path, line)))
        fs_write(STDERR_FILENO, line, strlen(line));
}

void log_debug(struct arena *arena, const struct log *log, const char *message)
{
    if (log->level >= LOG_DEBUG)
        emit(arena, log, NULL, message);
}

void log_once(struct arena *arena, const struct log *log, const char *key, const char *message)
{
    if (log->level >= LOG_INFO)
        emit(arena, log, key, message);
}
