/* The log: whole lines, each in one write, with no descriptor kept open. */
#pragma once

#include "base/arena.h"

enum log_level {
    LOG_OFF,
    LOG_INFO,
    LOG_DEBUG,
};

struct log {
    enum log_level level;
    const char *path; /* NULL for standard error, which also serves when the file cannot */
};

void log_debug(struct arena *arena, const struct log *log, const char *message);

/* Logs `message` unless this process has logged one with the same `key`. */
void log_once(struct arena *arena, const struct log *log, const char *key, const char *message);
