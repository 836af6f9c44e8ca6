/* A generated object in memory, under a path that dlopen accepts. */
#pragma once

#include "elf/elf.h"

struct memfile {
    bool open;
    int fd, dir_fd;
    const char *path;
};

/* Returns why it cannot be made or could not be mapped as code, or NULL. Close it either way. */
const char *memfile_create(struct arena *arena, struct memfile *file, const char *name,
                           struct elf_span image);

/* The object stays loaded. Does nothing to one that is zeroed or closed. */
void memfile_close(struct memfile *file);
