/*
 * DIR/.cudashim-links: what `link` has made in DIR. After the line "cudashim links 1", each line
 * has an entry's hash in 16 hexadecimal digits, a space and its name. A file is link's own only
 * while it has a hash that is recorded for its name.
 */
#pragma once

#include "cli/store/entry.h"

struct manifest {
    const char *dir;
    struct vec lines;
};

/* Reads the manifest of `dir`, which need not exist. False after saying what is wrong. */
bool manifest_read(struct cli *cli, struct manifest *manifest, const char *dir);

/* The names of the files that are link's own. */
struct vec manifest_owned(struct cli *cli, const struct manifest *manifest);

/* Records an entry that is about to be written. */
void manifest_add(struct cli *cli, struct manifest *manifest, const struct entry *entry);

/* Forgets the files that are not there as recorded. */
void manifest_prune(struct cli *cli, struct manifest *manifest);

/* Writes it, or removes it if it is empty. Returns 0 or an errno value. */
int manifest_save(struct cli *cli, const struct manifest *manifest);
