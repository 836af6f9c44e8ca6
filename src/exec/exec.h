/* What `cudashim run` and the library that follows its command through each exec agree on. */
#pragma once

#include <stdbool.h>

#define EXEC_LIBRARY "libcudashim-exec.so"

/* The path of the command, which takes EXEC_OPTION PATH ARGV0 [ARGUMENT...]. */
#define EXEC_COMMAND_VARIABLE "CUDASHIM_COMMAND"
#define EXEC_OPTION "--exec"

/* In its place, where PATH is /dev/fd/N and that descriptor is to be closed on exec. */
#define EXEC_CLOSE_OPTION "--exec-closing"

/*
 * The loader's variables are for the program, and must not act on the command. Each comes to it as
 * this entry of the environment, followed by the variable's own entry without its first letter.
 */
#define EXEC_HELD_ENTRY "CUDASHIM_HELD=L"

/* The directory from which one executable is being supplied, and the next must not be. */
#define EXEC_SUPPLIED_VARIABLE "CUDASHIM_SUPPLIED"
