/* libcudashim-exec.so, which follows the command of `cudashim run` through each exec. */
#pragma once

#include <spawn.h>
#include <stdbool.h>
#include <stddef.h>

/*
 * exec.c: What `cudashim run` and the library that follows its command through each exec agree on.
 */

#define EXEC_LIBRARY "libcudashim-exec.so"

/* The path of the command. */
#define EXEC_COMMAND_VARIABLE "CUDASHIM_COMMAND"

/*
 * `cudashim --plan PATH [LD_NAME=VALUE...]` plans the start of PATH. It has the program's own
 * environment, less the loader's variables, which must not act on the command and so are arguments.
 *
 * It prints strings that each end in a null byte: a NAME=VALUE to set or a NAME to unset, any
 * number of times, and then one of these two words.
 */
#define EXEC_PLAN_OPTION "--plan"
#define EXEC_ALLOWED "allowed"
#define EXEC_FORBIDDEN "forbidden"

/* The directory from which one executable is being supplied, and the next must not be. */
#define EXEC_SUPPLIED_VARIABLE "CUDASHIM_SUPPLIED"

/* screen.c: Which execs are worth a plan. All of this is safe in the child of vfork. */

/*
 * Whether the kernel would start `path`, itself or as a script's interpreter, as a program of
 * glibc's that heeds the loader's variables; and, unless `always`, as one that could need CUDA.
 */
bool screen_wants_plan(const char *path, bool always);

/*
 * ask.c: Asks the command what a program's start needs. All of this is safe in the child of vfork.
 */

struct reply {
    char *changes; /* as exec.h describes them, without the last word */
    size_t size;
    int error; /* if not 0, the program must not start */

    /* Private. */
    void *memory;
    size_t memory_size;
};

/*
 * Runs `command` with `spawn`, unseen by the program: it gets no signal, and has no child to wait
 * for. If that cannot be done, the reply is empty, as the program may well work as it is.
 */
struct reply ask_command(__typeof__(posix_spawn) *spawn, const char *command, const char *path,
                         char *const *envp);

/* Must come before the exec, or the parent of a vfork would keep the memory. */
void ask_release(struct reply *reply);

/* The number of `words`, which may be NULL, that begin with `prefix`. */
size_t ask_count(char *const *words, const char *prefix);
