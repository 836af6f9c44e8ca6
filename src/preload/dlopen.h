/* Decides what becomes of one dlopen. */
#pragma once

#include "preload/consult.h"
#include "preload/next.h"

struct call {
    struct question question;
    const void *return_address;
    int error; /* errno: as it was on entry, then as glibc left it */

    /* The result: a name to pass to the next dlopen as the caller, or if that is done, a handle. */
    bool done;
    const char *name;
    void *handle;
    const char *explanation; /* why it will fail, a line for each cause; or NULL */
};

/* Takes the question's `file`, `mode` and `direct`, and the next two members. Sets the result. */
void call_decide(struct call *call);

struct decision {
    const void *value;
    dlopen_function *next;
};

/* See entry.S. */
struct decision shim_dlopen(const char *file, int mode, const void *return_address);
