/* Which CUDA libraries a file or a package opens by name while it runs. */
#pragma once

#include "cli/cli.h"

/* What shows that a library is opened, as a set. */
enum grounds {
    GROUNDS_LINK_NAME = 1 << 0, /* its ".so" name is among the strings */
    GROUNDS_SONAME = 1 << 1,    /* a soname is */
    GROUNDS_FUNCTIONS = 1 << 2, /* the names of its functions are */
    GROUNDS_DECLARED = 1 << 3,  /* the package lists its wheel, if only under an extra */
    GROUNDS_NEEDED = 1 << 4,    /* conf/packages.ini says that the package needs it */
};

struct opening {
    const struct library *library;
    struct vec names; /* to try in turn; one that loads is enough */
    unsigned grounds;
    unsigned generation; /* of the package, or 0 */
};

/* The struct opening of a file, which belongs to `package` (may be NULL). */
struct vec opened_by_file(struct cli *cli, struct object *file, struct package *package);

/* Those that a package declares or needs, whatever its files show. */
struct vec opened_by_package(struct cli *cli, struct package *package);
