/*
 * The list of loaded objects and their search paths may be read only under the loader's lock, and
 * a lock of our own would deadlock against constructors that call dlopen. glibc offers no way to
 * take it: dlinfo does not, and dl_iterate_phdr takes another, which fork leaves locked in the
 * child. But dlsym holds it while it calls an indirect function's resolver, so jobs run there.
 */
#include "shim/shim.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

/* ThreadSanitizer cannot see the loader's lock, and would report what it guards as races. */
__attribute__((weak)) void AnnotateIgnoreReadsBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreReadsEnd(const char *file, int line);

struct task {
    void (*job)(void *);
    void *context;
};

static _Thread_local struct task *pending __attribute__((tls_model("initial-exec")));

static void nothing(void)
{
}

__attribute__((used)) static void (*resolve(void))(void)
{
    struct task *task = pending;

    pending = NULL;
    if (task) {
        if (AnnotateIgnoreReadsBegin)
            AnnotateIgnoreReadsBegin("", 0);
        task->job(task->context);
        task->job = NULL;
        if (AnnotateIgnoreReadsEnd)
            AnnotateIgnoreReadsEnd("", 0);
    }
    return nothing;
}

__attribute__((visibility("default"), ifunc("resolve"))) void cudashim_locked(void);

bool lock_run(void (*job)(void *), void *context)
{
    struct task task = {job, context};
    int cancel_state;

    /* dlopen is no cancellation point, but open and write are. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pending = &task;
    /* If the shim is loaded twice, this finds the first copy, and the second stands aside. */
    next_dlsym()(RTLD_DEFAULT, "cudashim_locked");
    pending = NULL;
    pthread_setcancelstate(cancel_state, NULL);
    return !task.job;
}
