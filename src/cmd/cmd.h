/* The parts of subcommands that have a file of their own. */
#pragma once

#include "diagnose/diagnose.h"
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

/* One run of `fix`, whose course is in fix.c. */
struct fixer {
    struct cli *cli;
    const struct examination *examination; /* the latest */
    const char *site;                      /* that has or gets cudashim.pth; NULL without Python */
    struct store store;
    bool follows_lock;
    struct vec locked; /* struct wheel, from the lock */
    struct vec wheels; /* struct wheel, of every round */
    bool enables;      /* in this round */
    bool enabled, failed;
};

/* fix_wheels.c: Which wheels `fix` wants. */

/* Those that the lock or the examination asks for, and that no earlier round has tried. */
struct vec fix_next_wheels(struct fixer *f);

/*
 * Removes other releases of the lock's packages from the store. False after saying why it cannot.
 */
bool fix_remove_unlocked(const struct fixer *f);

/* The exact releases in the store, and in a dry run what would be asked for. */
struct vec fix_wheels_to_lock(const struct fixer *f);

/*
 * fix_trial.c: Loads each supplied library in plain Python. False after saying which do not load.
 */
bool fix_try(const struct fixer *f);

/* fix_report.c: Says what a round is about to do; and how things stand at the end. */
void fix_show(const struct fixer *f, const struct vec *wheels);
void fix_report(const struct fixer *f);

/* fix_remove.c: `fix --remove`. Returns the exit status. */
int fix_remove(struct cli *cli, const struct store *store);
