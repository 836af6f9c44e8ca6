/* The parts of subcommands that have a file of their own. */
#pragma once

#include "store/store.h"

/* link_entries.c: Which entries a directory needs, for some programs or for the linker. */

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

/* pasted.c: Error messages as people paste them. */

/* `text` itself if it is a name or a path; else the library that it complains of, or NULL. */
const char *pasted_name(struct cli *cli, const char *text);

/* run_plan.c: Supplies an executable's own libraries, through the variables of this process. */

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
