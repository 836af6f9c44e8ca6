/* Room for the planner in a thread that has only enough stack for dlopen itself. */
#pragma once

#include <stdbool.h>

/*
 * Runs job(context), on a stack of its own if little of the thread's is left. Returns false if it
 * did not run. Needs the loader's lock.
 */
bool stack_run(void (*job)(void *), void *context);
