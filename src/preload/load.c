/* The way in for a process that started without the shim: the Python module's. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "preload/dlopen.h"

/*
 * dlopen with a rescue. On failure returns NULL, with the reason and the fix in `message`: the
 * shim's if it has one, else glibc's.
 */
__attribute__((visibility("default"))) void *cudashim_load(const char *file, int mode,
                                                           char *message, size_t size);

void *cudashim_load(const char *file, int mode, char *message, size_t size)
{
    struct call call = {
        .rescue = {.file = file, .mode = mode, .by_hand = true},
        .return_address = __builtin_return_address(0),
        .error = errno,
    };
    dlopen_function *next = next_dlopen();

    call_decide(&call);

    void *handle = call.answered ? call.handle : next(call.rescue.name, mode);

    if (!handle) {
        const char *reason = call.rescue.refusal ? call.rescue.refusal : dlerror();

        (void)snprintf(message, size, "%s", reason ? reason : "not loaded");
    }
    arena_free(&call.arena);
    return handle;
}
