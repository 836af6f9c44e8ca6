/* Decides what becomes of one dlopen. */
#pragma once

#include "preload/next.h"
#include "preload/rescue.h"

struct call {
    struct rescue rescue;
    const void *return_address;
    int error; /* errno: as it was on entry, then as glibc left it */

    /* The result: a name to pass to the next dlopen as the caller, or if that is done, a handle. */
    bool done;
    const char *name;
    void *handle;
};

/* Takes `rescue.file`, `mode` and `direct` and the next two members, and sets the result. */
void call_decide(struct call *call);

struct decision {
    const void *value;
    dlopen_function *next;
};

/* See entry.S. */
struct decision shim_dlopen(const char *file, int mode, const void *return_address);
