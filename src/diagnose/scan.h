/* The first half of `check`: finds the files, and plans how each would load. */
#pragma once

#include "cli/cli.h"

/* files.c: Which files `check` and `link` look at. */

/* Lists of paths. Zero-initialise. */
struct files {
    struct vec roots;   /* what was asked for, as it is to be shown */
    struct vec named;   /* executables and shared objects that were asked for one by one */
    struct vec sonames; /* libraries that were asked for by name */
    struct vec scripts; /* Python scripts, as they were asked for */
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

/* scripts.c: What a script would run, going by its words. It is not run. */

/* Adds the Python environment or the programs that a script starts. False if it is no script. */
bool scripts_add(struct cli *cli, struct files *files, const char *path, const char *argument);

/* opened.c: Which CUDA libraries a file or a package opens by name while it runs. */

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
    unsigned cuda_major; /* of the package, or 0 */
};

/* The struct opening of a file, which belongs to `package` (may be NULL). */
struct vec opened_by_file(struct cli *cli, struct object *file, struct package *package);

/* Those that a package declares or needs, whatever its files show. */
struct vec opened_by_package(struct cli *cli, struct package *package);

/* Whether opened_by_file would read the strings of this file. */
bool opened_may_open(struct machine *machine, struct object *file);

/* prefetch.c: Reads the strings of large files on other threads, while the scan goes on. */

/* Zero-initialise. */
struct prefetch {
    struct map workers; /* private */
    size_t count;
};

/* Starts on a file whose mentions will be wanted, if that is worth a thread. */
void prefetch_start(struct cli *cli, struct prefetch *prefetch, const struct object *file);

/* Gives the file its mentions if they were started on, waiting for them if need be. */
void prefetch_collect(struct prefetch *prefetch, struct object *file);

/*
 * preloads.c: What a module may rely on having been loaded before it: the libraries that lie in its
 * environment, the wheels that its package requires, and its framework.
 */

/* The files that one interpreter sees. Zero-initialise. It outlives the machine. */
struct environment {
    const char *interpreter; /* may be NULL */
    struct map libraries;    /* by soname, the paths of those that are not NVIDIA's */
    struct map wheels;       /* and of those that are */
    struct vec paths;        /* of them all, and of the programs */
    struct map seen;         /* for the scan */
};

/* A framework, imported. It lives as long as the machine's reading. */
struct imported {
    const struct framework *framework;
    struct object *library;  /* its CUDA library, or else any */
    struct package *package; /* may be NULL */
    struct vec plans;        /* for its libraries, in the order of loading */
    struct process process;  /* with those loaded */
};

/* Zero-initialise, and again after context_forget. */
struct preloads {
    struct map frameworks, processes;
};

/* Notes a file that was found in the environment. `path` is its own, and lasts. */
void preloads_add_file(struct cli *cli, struct environment *environment, struct object *file,
                       const char *path);

/* The installed framework that `file` links, or that `package` is or requires; or NULL. */
const struct imported *preloads_framework(struct cli *cli, struct preloads *preloads,
                                          struct environment *environment,
                                          const struct object *file, struct package *package);

/* The process in which a module of `package` is loaded. `package` and `framework` may be NULL. */
struct process preloads_process(struct cli *cli, struct preloads *preloads,
                                struct environment *environment, struct package *package,
                                const struct imported *framework);

/* scan.c: Makes a plan for every file, and for every library that one opens later. */

/* One thing that is loaded. It lives only while it is being visited. */
struct subject {
    const char *path;        /* of the file, or of the package that opens `opening`; it lasts */
    struct object *file;     /* NULL for what a package opens from code that was not seen */
    struct package *package; /* may be NULL; it lasts */
    const struct environment *environment;
    const struct imported *framework; /* loaded before it, or NULL */
    bool named;                       /* on the command line, rather than found in a directory */
    bool of_framework;                /* it is one of a framework's main libraries */
    /*
     * What the file opens by name, or NULL for the loading of the file itself. In the first case,
     * the subject visited last without an opening is the one that brought the file in.
     */
    const struct opening *opening;
    size_t loading_count; /* of the opening's sonames: how many load without help */
    const struct plan *plan;
};

typedef void scan_visitor(void *context, const struct subject *subject);

/*
 * Visits each subject; none for a file that another one's plan covers. The machine may forget what
 * it has read between two of them. Returns the number of executables and shared objects.
 */
size_t scan_run(struct cli *cli, const struct files *files, scan_visitor *visit, void *context);
