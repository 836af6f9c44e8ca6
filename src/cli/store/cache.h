/* The user's private directories of entries, for `run`. */
#pragma once

#include "cli/store/entry.h"

/*
 * Returns a directory that holds the entries. It is named after its contents, and changed only to
 * mend damage, so any number of processes, on any number of hosts, may ask at once.
 */
const char *cache_dir(struct cli *cli, const struct vec *entries);
