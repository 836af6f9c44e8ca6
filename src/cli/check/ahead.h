/* Reads the strings of large files on other threads, while the survey goes on. */
#pragma once

#include "cli/cli.h"

/* Zero-initialise. */
struct ahead {
    struct map readers; /* private */
    size_t count;
};

/* Starts on a file whose mentions will be wanted, if that is worth a thread. */
void ahead_start(struct cli *cli, struct ahead *ahead, const struct object *file);

/* Gives the file its mentions if they were started on, waiting for them if need be. */
void ahead_collect(struct ahead *ahead, struct object *file);
