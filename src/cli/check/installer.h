/* Which release of which package has a library, and the commands that install packages. */
#pragma once

#include "search/driver.h"

struct wanted {
    const struct libname *name;
    unsigned generation;  /* to prefer, or 0 */
    const char *minimum;  /* may be NULL */
    struct object *found; /* a copy that will not do, or NULL */
    const char *asker;    /* the path of the file that wants it, or NULL */
};

/*
 * What to ask pip for, or NULL if no wheel that this machine can use has the library. It is made
 * from the catalog's names and from digits alone, so it is safe to give to an installer.
 */
const char *installer_requirement(struct machine *machine, const struct process *process,
                                  const struct wanted *wanted);

/* Whether a version meets one of the catalog's pip requirements. */
bool installer_satisfies(struct arena *arena, const char *version, const char *requirement);

/* The command that puts the library into the process's conda environment, or NULL. */
const char *installer_conda_command(struct machine *machine, const struct process *process,
                                    const struct wanted *wanted);

/* The command that writes a wheel's files again, in the process's environment. */
const char *installer_reinstall_command(struct machine *machine, const struct process *process,
                                        const char *requirement);

/* The commands of that environment's pip or uv, and of conda. `arguments` are shell words. */
const char *installer_pip_install(struct machine *machine, const struct process *process,
                                  const char *arguments);
const char *installer_conda_install(struct arena *arena, const char *prefix, const char *arguments);
