/* The "#!" line of a script, as the kernel reads it. */
#pragma once

#include "elf/elf.h"

struct script_line {
    const char *interpreter; /* NULL if the file is no script */
    const char *argument;    /* the rest of the line, which may be empty */
};

/* Of a file that is open, or at `path`. */
struct script_line script_read(const struct fs_source *file);
struct script_line script_at(struct arena *arena, const char *path);

/*
 * Follows such lines from `path` to the executable that the kernel would start, and reads that.
 * Returns its path, or NULL unless it is a program of glibc's that this user may start.
 */
const char *script_executable(struct arena *arena, const char *path, struct elf *elf,
                              struct stat *status);
