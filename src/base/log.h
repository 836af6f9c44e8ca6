/* The log: whole lines, each in one write, with no descriptor kept open. */
#pragma once

#include "base/arena.h"

enum log_level {
    LOG_LEVEL_OFF,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

struct log {
    enum log_level level;
    /* "syslog", a file's path, or NULL for standard error, which also serves if those cannot. */
    const char *destination;
};

/* Logs `message` at the debug level. */
void log_debug(struct arena *arena, const struct log *log, const char *message);

/* Logs `message` unless this process has logged one with the same `key`. */
void log_once(struct arena *arena, const struct log *log, const char *key, const char *message);
