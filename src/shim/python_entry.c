/* The way in for a process that started without the shim: the Python module's. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "shim/shim.h"

/*
 * dlopen with a rescue. On failure returns NULL, with the reason and the fix in `message`: the
 * shim's if it has one, else glibc's.
 */
typedef void *load_function(const char *file, int mode, char *message, size_t size);

static void *load(const char *file, int mode, char *message, size_t size)
{
    load_function *first = (load_function *)next_dlsym()(RTLD_DEFAULT, "cudashim_load");

    /* Where another copy of the shim is preloaded, this one stands aside. */
    if (first && first != load)
        return first(file, mode, message, size);

    struct call call = {
        .question = {.file = file, .mode = mode, .direct = true},
        .return_address = __builtin_return_address(0),
        .error = errno,
    };
    dlopen_function *next = next_dlopen();

    call_decide(&call);

    void *handle = call.done ? call.handle : next(call.name, mode);

    if (!handle) {
        const char *reason = call.explanation ? call.explanation : dlerror();

        (void)snprintf(message, size, "%s", reason ? reason : "not loaded");
    }
    arena_free(&call.question.arena);
    return handle;
}

__attribute__((visibility("default"), alias("load"))) load_function cudashim_load;
