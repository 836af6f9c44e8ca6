/* One request and its circumstances. The shim fills it from the loader, the command from files. */
#pragma once

#include "search/machine.h"

/* Where glibc looks for a name, apart from what the object that needs it adds. */
struct loader_dirs {
    struct vec request;     /* for the request itself: all that precedes the cache */
    struct vec program;     /* the executable's RPATH */
    struct vec environment; /* LD_LIBRARY_PATH */
    struct vec system;      /* after the cache */
};

struct snapshot {
    const char *request;   /* as given to dlopen; the command also gives executables */
    struct object *caller; /* may be NULL */
    /* Absolute paths of the executable: as it was invoked, if that differs, then as it is. */
    struct vec programs;
    struct loader_dirs dirs;
    struct vec loaded; /* struct object, the executable first; empty for the command */

    struct vec preloaded; /* for the command: the files that LD_PRELOAD names */

    bool failed;          /* glibc has tried, and failed */
    const char *unfound;  /* the bare name that it could not find, or NULL */
    bool lazy;            /* functions are bound at their first call */
    bool enforce;         /* min_version applies to loads that would succeed */
    bool unwatched;       /* later requests go straight to glibc */
    const char *no_alias; /* why no alias can be made, or NULL */
    /* By name, paths of libraries that a program will have loaded before it needs them, or NULL. */
    const struct map *assumed;
};
