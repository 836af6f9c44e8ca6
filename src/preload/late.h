/*
 * Enabling the shim in a process that started without it. glibc has bound every object to its own
 * dlopen, so the shim's is written into their tables, and into those of the objects that follow.
 */
#pragma once

#include <stdbool.h>

/* Whether the shim has been enabled so. */
bool late_is_enabled(void);

/* Redirects the objects that have been loaded since the last call. Clears dlerror(). */
void late_redirect(void);
