/* How to install a library into an environment, or beside it, without harming what is there. */
#pragma once

#include "search/driver.h"

enum installer_kind {
    INSTALLER_PIP,         /* the interpreter's own, or without one whichever is on the PATH */
    INSTALLER_OUTSIDE_PIP, /* the environment has none */
    INSTALLER_UV,
};

struct installer {
    enum installer_kind kind;
    const char *python; /* the interpreter, or NULL */
    const char *conda;  /* if set, conda is to install into this prefix instead */
};

struct fetch {
    /* Made from the catalog's names and from digits alone, so it is safe to give to an installer.
     */
    const char *requirement; /* for pip; NULL if only conda has it */
    const char *conda;       /* its specifications, separated by spaces; or NULL */
    const char *aside;       /* a directory of the store, if it must not go into the environment */
    unsigned generation;
    bool reinstall; /* the environment has that release, but not its files */
    bool in_place;  /* a copy elsewhere would not help, as the bad one is loaded first */
};

/* What is wanted. */
struct wanted {
    const struct libname *name;
    unsigned generation;  /* to prefer, or 0 */
    const char *minimum;  /* may be NULL */
    struct object *found; /* a copy that will not do, or NULL */
    struct object *near;  /* a copy of another version that is about, or NULL */
    const char *asker;    /* the path of the file that wants it, or NULL */
};

/* The installer of the process's Python environment. */
struct installer installer_of(struct machine *machine, const struct process *process);

/* Fills both, or returns false if no package that this machine can use has the library. */
bool installer_plan(struct machine *machine, const struct process *process,
                    const struct wanted *wanted, struct installer *installer, struct fetch *fetch);

/* Whether the two would both go into one environment, which cannot hold both. */
bool installer_clash(struct arena *arena, const struct installer *installer,
                     const struct fetch *fetch, const struct fetch *other);

/* Directs the fetch to the store instead of the environment. Returns false if that cannot be. */
bool installer_set_aside(struct machine *machine, struct installer *installer, struct fetch *fetch);

/* The version from which the library drops the GPUs of this machine, or NULL. */
const char *installer_ceiling(struct machine *machine, const struct library *library,
                              enum gpu_demand demand);

/* Whether a version meets one of the catalog's pip requirements. */
bool installer_satisfies(struct arena *arena, const char *version, const char *requirement);

/* A directory's name for a requirement: "nvidia-cudnn-cu12<9" gives "nvidia-cudnn-cu12-lt-9". */
const char *installer_dir_name(struct arena *arena, const char *requirement);
