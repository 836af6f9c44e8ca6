#include "shim/shim.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "base/libc.h"

#if defined(__x86_64__)
#define FIRST_GLIBC "GLIBC_2.2.5"
#else
#define FIRST_GLIBC "GLIBC_2.17"
#endif

/* Volatile, as malloc is declared never to call back. Any other TLS model would allocate. */
static _Thread_local volatile bool thread_inside __attribute__((tls_model("initial-exec")));

dlsym_function *next_dlsym(void)
{
    static dlsym_function *_Atomic function;

    if (!function)
        function =
            libc_is_glibc() ? (dlsym_function *)dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC) : dlsym;
    return function;
}

dlopen_function *next_glibc_dlopen(void)
{
    static dlopen_function *_Atomic function;

    if (!function)
        function = (dlopen_function *)dlvsym(RTLD_NEXT, "dlopen", FIRST_GLIBC);
    return function;
}

static dlopen_function *_Atomic next;

dlopen_function *next_dlopen(void)
{
    if (!next)
        next = (dlopen_function *)next_dlsym()(RTLD_NEXT, "dlopen");
    return next;
}

void next_set_dlopen(dlopen_function *function)
{
    next = function;
}

bool next_set_inside(bool inside)
{
    bool was = thread_inside;

    thread_inside = inside;
    return was;
}

void *next_open(const char *file, int mode)
{
    bool was = next_set_inside(false);
    void *handle = next_dlopen()(file, mode);

    next_set_inside(was);
    return handle;
}
