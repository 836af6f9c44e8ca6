/* Error messages as people paste them. */
#pragma once

#include "cli/cli.h"

/* `text` itself if it is a name or a path; else the library that it complains of, or NULL. */
const char *pasted_name(struct cli *cli, const char *text);
