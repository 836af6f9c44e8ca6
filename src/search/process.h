/* A process in which something is to be loaded. The shim sees its own; the command imagines one. */
#pragma once

#include "config/catalog.h"
#include "search/packages.h"

struct process {
    /* Absolute paths of the executable: as it was invoked, if that differs, then as it is. */
    struct vec programs;
    struct object *executable; /* may be NULL */

    /* Where glibc looks for a name, apart from what the object that needs it adds. */
    struct vec program_dirs;  /* the executable's RPATH */
    struct vec variable_dirs; /* LD_LIBRARY_PATH */
    struct vec system_dirs;   /* after the cache */
    /* Directories that hold libraries for now, but that glibc will not search when it matters. */
    struct vec passing_dirs;

    bool executable_stack;

    struct vec loaded; /* struct object */
    /* Whether `loaded` is all there is, so that an import which nothing defines is an error. */
    bool fully_known;
    /* The address to which the global scope binds a symbol, or NULL. If unset, all is global. */
    const void *(*find_global)(const char *name, const char *version);

    /* The interpreter's sys.path if it could be asked; otherwise empty, and files tell. */
    struct vec python_path;
    /* struct map: by name, the paths of libraries that it loads itself if glibc finds none. */
    struct vec assumed;
    /* The paths of files that it may have made global, as far as `loaded` does not tell; or NULL.
     */
    const struct vec *neighbours;
};
