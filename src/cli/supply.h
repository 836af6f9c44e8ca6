/* Supplies an executable's own libraries, through the variables of this process. */
#pragma once

#include "cli/cli.h"

/* Takes back what an earlier executable was given, so that the next has only its own. */
void supply_withdraw(struct cli *cli);

/*
 * Plans for what the kernel would start for `path`, which may be NULL, and logs the outcome.
 * Returns false if that must not start. Other failures are left to glibc's own message.
 */
bool supply_for(struct cli *cli, const char *path);

/* Puts a library into LD_PRELOAD, in place of any of the same name. */
void supply_preload(struct cli *cli, const char *path);

/* Adds an item to a variable that is a list with colons, unless it is there. */
void supply_extend_variable(struct cli *cli, const char *name, const char *item, bool in_front);
