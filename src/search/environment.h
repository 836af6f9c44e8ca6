/* The Python and conda environments that a program runs from. */
#pragma once

#include "search/snapshot.h"

struct python {
    const char *interpreter; /* NULL if the program is not one */
    const char *prefix;
    const char *settings; /* the text of pyvenv.cfg, or NULL outside a virtual environment */
};

struct python environment_python(struct machine *machine, const struct snapshot *snapshot);

/* The interpreter's name with its version, such as "python3.12", or NULL. */
const char *environment_python_name(const struct snapshot *snapshot);

/* Appends the directories below `prefix` that may hold packages for that `python` (NULL: any). */
void environment_sites(struct machine *machine, const char *prefix, const char *python,
                       bool virtual, struct vec *sites);

/* Whether the interpreter sees its installation's packages, and the user's. */
bool environment_is_open(const struct python *python);

/* The site-packages or dist-packages directory that holds `path`, or NULL. */
const char *environment_site_of(struct arena *arena, const char *path);

/* The prefix of the program or library at `path`: what precedes bin/, lib/ or targets/. */
const char *environment_prefix_of(struct arena *arena, const char *path);

/* Whether the prefix is a directory like /tmp, where a program's neighbours are anybody's. */
bool environment_is_shared(struct arena *arena, const char *prefix);

/* The conda environments of `object` (may be NULL), of the program and of the shell, in order. */
struct vec environment_condas(struct machine *machine, const struct snapshot *snapshot,
                              const struct object *object);

/* The value of a variable that names a directory, or NULL if it is unset or relative. */
const char *environment_dir(const char *variable);

/* The prefix for wheels that belong to no interpreter, or NULL without a home directory. */
const char *environment_user_prefix(struct machine *machine);
