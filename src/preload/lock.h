/* The dynamic loader's lock. */
#pragma once

#include <stdbool.h>

/*
 * Runs job(context) under the dynamic loader's own lock, as glibc runs constructors. Returns false
 * if it did not run. Afterwards dlerror() has nothing to report.
 */
bool lock_run(void (*job)(void *), void *context);
