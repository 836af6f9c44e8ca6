/* The .pth file by which every Python of an environment has the shim. */
#pragma once

#include "cli/cli.h"

/* Whether the process's interpreter reads such a file, and the shim that it names is there. */
bool pth_is_enabled(struct cli *cli, const struct process *process);

/* Where the file belongs for the command's Python environment; NULL if there is none. */
const char *pth_path(struct cli *cli);

/* Writes the file. Returns false after saying why it cannot. */
bool pth_write(struct cli *cli, const char *path);

/* The paths of such files that the command's Python environment reads. */
struct vec pth_existing(struct cli *cli, const struct process *process);
