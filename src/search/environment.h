/* The Python and conda environments that a program runs from, and the stores. */
#pragma once

#include "search/process.h"

struct python {
    const char *interpreter; /* NULL if the program is not one */
    const char *prefix;
    const char *settings; /* the text of pyvenv.cfg, or NULL outside a virtual environment */
    const char *name;     /* with its version, such as "python3.12"; or NULL */
    const char *base;     /* the prefix of the installation that it belongs to */
};

/* A directory from which an interpreter imports. */
struct site {
    const char *path;
    bool trusted; /* the user named it, or the program runs from it */
};

/* The interpreter that goes by these paths; see process.programs. */
struct python environment_python(struct machine *machine, const struct vec *programs);

/* Whether uv has made that virtual environment. */
bool environment_is_uvs(const struct python *python);

/* Its struct site, in its own order, from PYTHONPATH on. Some may not exist. */
struct vec environment_sites(struct machine *machine, const struct python *python);

/* Every struct site of the process: its sys.path if that is known, else those and their .pth
 * layers. */
struct vec environment_path(struct machine *machine, const struct process *process);

/* Appends the directories below `prefix` that may hold packages for that `python` (NULL: any). */
void environment_site_dirs(struct machine *machine, const char *prefix, const char *python,
                           bool virtual, struct vec *dirs);

/* The site-packages or dist-packages directory that holds `path`, or NULL. */
const char *environment_site_of(struct arena *arena, const char *path);

/* The prefix of the program or library at `path`: what precedes bin/, lib/ or targets/. */
const char *environment_prefix_of(struct arena *arena, const char *path);

/* The conda environments of the file at `path` (may be NULL), the program and the shell. */
struct vec environment_condas(struct machine *machine, const struct process *process,
                              const char *path);

/* The value of a variable that names a directory, or NULL if it is unset or relative. */
const char *environment_dir(const char *variable);

/* The root of the toolkit that a variable such as CUDA_HOME selects, or NULL. */
const char *environment_toolkit(void);

/* Below a store: the directory that has one directory for each wheel. */
#define STORE_WHEELS "wheels"

/* The store below the home directory, or NULL if there is no home. */
const char *environment_home_store(struct machine *machine);

/* That one or root's: the one that this user installs into. */
const char *environment_store(struct machine *machine);
