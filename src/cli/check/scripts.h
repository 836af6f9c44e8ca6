/* What a script would run, going by its words. It is not run. */
#pragma once

#include "cli/check/files.h"

/* Adds the Python environment or the programs that a script starts. False if it is no script. */
bool scripts_add(struct cli *cli, struct files *files, const char *path);
