/* Snapshots made from files: the process that would load something, without running it. */
#pragma once

#include "cli/cli.h"

/* Where execvp would find `command`, or NULL. */
const char *context_which(struct cli *cli, const char *command);

/* For starting an executable, or loading a shared object by path. */
struct snapshot *context_for_file(struct cli *cli, const struct object *file);

/* For dlopen(name) from `caller`, or with NULL from the active interpreter. */
struct snapshot *context_for_name(struct cli *cli, const char *name, struct object *caller);

/* The path without links, or as it is if it does not exist. */
const char *context_resolved(struct cli *cli, const char *path);

/* The absolute path of the libcudashim.so that goes with this command, or NULL. */
const char *context_shim(struct cli *cli);
