/* What `cudashim run` and the library that follows its command through each exec agree on. */
#pragma once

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
