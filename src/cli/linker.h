/* What the link editor, as opposed to the loader, would find. */
#pragma once

#include "cli/cli.h"

/* Whether a compiler's -l would find the file `name` without being told where. */
bool linker_finds(struct cli *cli, const char *name);

/* The name that -l looks for to link the driver. */
const char *linker_driver_name(struct cli *cli);

/* The path of the toolkit's stub of the driver, or NULL. */
const char *linker_driver_stub(struct cli *cli);
