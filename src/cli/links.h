/* Which entries a directory needs, for some programs or for the linker. */
#pragma once

#include "cli/store/entry.h"

/* Zero-initialise, and set the first two. */
struct links {
    struct cli *cli;
    const char *dir;
    struct vec entries;  /* struct entry */
    struct vec needless; /* names that any program finds without the directory */
    bool incomplete;     /* something stays broken */
    bool blocked;        /* nothing may be written */
};

/* For the programs at `paths`, which end in NULL. False after saying why one cannot be read. */
bool links_for_paths(struct links *links, char **paths);

/* The ".so" names that a -dev package would add. */
void links_for_linker(struct links *links);
