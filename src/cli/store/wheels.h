/*
 * The store of `fix`. STORE/wheels has one directory for each wheel, as pip's --target fills it, so
 * that no two can overwrite each other. Each appears whole, by a rename, and holds a file .cudashim
 * whose first line is "cudashim wheel 1". A directory without that file is the user's own.
 */
#pragma once

#include "cli/store/pip.h"

/* A directory's name for a requirement: "nvidia-cudnn-cu12<9" gives "nvidia-cudnn-cu12-lt-9". */
const char *wheels_dir_name(struct arena *arena, const char *requirement);

/* The directory that a requirement gets in a store. */
const char *wheels_dir(struct cli *cli, const char *store, const char *requirement);

/*
 * Installs the wheel that is to hold `soname`, unless another run just has. In a store that is not
 * searched, it also gets a link in the one that is. After a failure, says why.
 */
enum pip_result wheels_install(struct cli *cli, const char *store, const struct vec *installer,
                               const char *requirement, const char *soname);

/* The paths of what `fix` has put into a store. */
struct vec wheels_list(struct cli *cli, const char *store);

/* Removes those, and what interrupted runs have left. Returns false after saying why it cannot. */
bool wheels_remove(struct cli *cli, const char *store);
