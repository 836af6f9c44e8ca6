/* Which files `check` and `link` look at. */
#pragma once

#include "cli/cli.h"

/* Lists of paths. Zero-initialise. */
struct files {
    struct vec roots;   /* what was asked for, as it is to be shown */
    struct vec named;   /* executables and shared objects that were asked for one by one */
    struct vec sonames; /* libraries that were asked for by name */
    struct vec found;   /* in directories: files that may be such, going by their names */
    struct vec sites;   /* the directories among those that hold Python or conda packages */
};

/* An executable or shared object named by the user; NULL, after saying why, if it is neither. */
struct object *files_open(struct cli *cli, const char *path);

/*
 * Adds a file, a directory's files, a command's executable, what a script runs, or a library's
 * name. Returns false after saying why it cannot.
 */
bool files_add(struct cli *cli, struct files *files, const char *path);

/* Adds the packages of the Python environment, and the programs of an active conda environment. */
void files_add_environment(struct cli *cli, struct files *files);
