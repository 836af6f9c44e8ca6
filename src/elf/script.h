/* The "#!" line of a script, as the kernel reads it. */
#pragma once

#include "base/fs.h"

enum {
    SCRIPT_MAX_DEPTH = 4 /* an interpreter may be a script too */
};

struct script_line {
    const char *interpreter; /* NULL if the file is no script */
    const char *argument;    /* the rest of the line, which may be empty */
};

/* Of a file that is open, or at `path`. */
struct script_line script_read(const struct fs_source *file);
struct script_line script_at(struct arena *arena, const char *path);
