/* Plans for every executable and shared object under some paths. */
#pragma once

#include "cli/cli.h"

struct subject {
    struct object *file;
    bool named; /* on the command line, rather than found in a directory */
    /* The CUDA name that `file` has among its strings, or NULL for the loading of `file` itself. */
    const struct libname *later;
    const struct snapshot *snapshot;
    const struct plan *plan;
};

struct survey {
    struct vec subjects; /* struct subject; none for a file that another one's plan covers */
    size_t file_count;

    /* Private. */
    struct vec named, found;
    struct map assumed, covered;
};

/* An executable or shared object named by the user; NULL, after saying why, if it is neither. */
struct object *survey_open(struct cli *cli, const char *path);

/* Adds a file, a directory's files or a command's executable. False after saying why it cannot. */
bool survey_add(struct cli *cli, struct survey *survey, const char *path);

void survey_plan(struct cli *cli, struct survey *survey);
