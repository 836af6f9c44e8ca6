#include "shim/shim.h"

#include <pthread.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

/* Before glibc 2.34 they are in libpthread, without which there is one thread. */
#pragma weak pthread_getattr_np
#pragma weak pthread_attr_getstack

enum {
    ENOUGH = 96 * 1024,
    OWN_SIZE = 512 * 1024,
    MAIN_DEPTH = 1 << 26, /* no other stack lies this near the first thread's top */
};

/* At the top of the new stack. */
struct trip {
    ucontext_t there, back;
};

static struct {
    void (*job)(void *);
    void *context;
} pending;

/* 0 on a stack that glibc does not know, such as a coroutine's. */
__attribute__((noinline)) static size_t stack_left(void)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t depth = getauxval(AT_EXECFN) - here; /* The kernel puts that string at the top. */
    struct rlimit limit;
    pthread_attr_t attributes;
    void *bottom;
    size_t size;

    /* For the first thread, pthread_getattr_np would read /proc/self/maps. */
    if (depth < MAIN_DEPTH && getrlimit(RLIMIT_STACK, &limit) == 0 && depth < limit.rlim_cur)
        return limit.rlim_cur - depth;
    if (!pthread_getattr_np || pthread_getattr_np(pthread_self(), &attributes) != 0)
        return 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    return here - (uintptr_t)bottom < size ? here - (uintptr_t)bottom : 0;
}

static void arrive(void)
{
    pending.job(pending.context);
}

static bool run_elsewhere(void (*job)(void *), void *context)
{
    char *memory = mmap(NULL, OWN_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);

    if (memory == MAP_FAILED)
        return false;

    struct trip *trip = (struct trip *)(memory + OWN_SIZE) - 1;

    mprotect(memory, (size_t)getpagesize(), PROT_NONE);
    pending.job = job;
    pending.context = context;
    getcontext(&trip->there);
    trip->there.uc_stack = (stack_t){.ss_sp = memory, .ss_size = OWN_SIZE - sizeof(*trip)};
    trip->there.uc_link = &trip->back;
    makecontext(&trip->there, arrive, 0);

    bool ran = swapcontext(&trip->back, &trip->there) == 0;

    munmap(memory, OWN_SIZE);
    return ran;
}

bool stack_run(void (*job)(void *), void *context)
{
    if (stack_left() < ENOUGH)
        return run_elsewhere(job, context);
    job(context);
    return true;
}
