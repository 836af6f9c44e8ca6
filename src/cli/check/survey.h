/* Makes a plan for every file, and for every library that one opens later. */
#pragma once

#include "cli/check/files.h"
#include "cli/check/opened.h"
#include "cli/check/preloads.h"

/* One thing that is loaded. It lives only while it is being visited. */
struct subject {
    const char *path;        /* of the file, or of the package that opens `opening`; it lasts */
    struct object *file;     /* NULL for what a package opens from code that was not seen */
    struct package *package; /* may be NULL; it lasts */
    const struct environment *environment;
    const struct imported *host; /* loaded before it, or NULL */
    bool named;                  /* on the command line, rather than found in a directory */
    bool of_host;                /* it is one of a host's main libraries */
    /* What the file opens by name, or NULL for the loading of the file itself. In the first case,
     * the subject visited last without an opening is the one that brought the file in. */
    const struct opening *opening;
    size_t loading_count; /* of the opening's sonames: how many load without help */
    const struct plan *plan;
};

typedef void survey_visitor(void *context, const struct subject *subject);

/*
 * Visits each subject; none for a file that another one's plan covers. The machine may forget what
 * it has read between two of them. Returns the number of executables and shared objects.
 */
size_t survey_run(struct cli *cli, const struct files *files, survey_visitor *visit, void *context);
