/* Which execs are worth a plan. All of this is safe in the child of vfork. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Whether the kernel would start `path`, itself or as a script's interpreter, as a program of
 * glibc's that heeds the loader's variables; and, unless `always`, as one that could need CUDA.
 */
bool screen_wants_plan(const char *path, bool always);
