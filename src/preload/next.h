/* The functions that the shim stands in front of. */
#pragma once

#include <stdbool.h>

typedef void *dlopen_function(const char *file, int mode);
typedef void *dlsym_function(void *handle, const char *name);

/* The dlopen that a caller would reach without the shim: the next in line, unless one is set. */
dlopen_function *next_dlopen(void);
void next_set_dlopen(dlopen_function *function);

/* glibc's own. Through a preloaded wrapper, RTLD_NEXT would count from the wrapper. */
dlsym_function *next_dlsym(void);
dlopen_function *next_glibc_dlopen(void);

/*
 * Marks this thread as running the shim's code, or not, and returns what it was. A wrapper of
 * malloc or open may call dlopen from within that code, and must then be passed straight on.
 */
bool next_set_inside(bool inside);

/* Calls the next dlopen from inside. The constructors that it runs are served like any caller. */
void *next_open(const char *file, int mode);
