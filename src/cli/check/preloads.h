/*
 * What a module may rely on having been loaded before it: the libraries that lie in its
 * environment, the wheels that its package requires, and its host.
 */
#pragma once

#include "cli/cli.h"

/* The files that one interpreter sees. Zero-initialise. It outlives the machine. */
struct environment {
    const char *interpreter; /* may be NULL */
    struct map libraries;    /* by soname, the paths of those that are not NVIDIA's */
    struct map wheels;       /* and of those that are */
    struct vec paths;        /* of them all, and of the programs */
    struct map seen;         /* for the survey */
};

/* A host, imported. It lives as long as the machine's reading. */
struct imported {
    const struct host *host;
    struct object *library;  /* its CUDA library, or else any */
    struct package *package; /* may be NULL */
    struct vec plans;        /* for its libraries, in the order of loading */
    struct process process;  /* with those loaded */
};

/* Zero-initialise, and again after context_forget. */
struct preloads {
    struct map hosts, processes;
};

/* Notes a file that was found in the environment. `path` is its own, and lasts. */
void preloads_add_file(struct cli *cli, struct environment *environment, struct object *file,
                       const char *path);

/* The host that `file` links, that `package` is or requires, as installed for them; or NULL. */
const struct imported *preloads_host(struct cli *cli, struct preloads *preloads,
                                     struct environment *environment, const struct object *file,
                                     struct package *package);

/* The process in which a module of `package` is loaded. `package` and `host` may be NULL. */
struct process preloads_process(struct cli *cli, struct preloads *preloads,
                                struct environment *environment, struct package *package,
                                const struct imported *host);
