/* Asks the command what a program's start needs. All of this is safe in the child of vfork. */
#pragma once

#include <spawn.h>
#include <stddef.h>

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
