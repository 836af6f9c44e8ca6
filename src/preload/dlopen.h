/* Decides what becomes of one dlopen. */
#pragma once

#include "preload/next.h"
#include "preload/rescue.h"

struct call {
    struct arena arena; /* the caller frees it */
    struct rescue rescue;
    const void *return_address;
    int error; /* errno: as it was on entry, then as glibc left it */
    bool glibc_first, stand_aside;
    const char *attempt; /* what glibc was given first */
    unsigned loads_before;
    bool answered;
    void *handle; /* if `answered`; otherwise rescue.name is to be passed to the next dlopen */
};

void call_decide(struct call *call);

struct decision {
    const void *value;
    dlopen_function *next;
};

/* See entry.S. */
struct decision shim_dlopen(const char *file, int mode, const void *return_address);
