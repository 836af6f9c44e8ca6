/*
 * glibc goes first whenever calling it from here is the same as calling it from the caller, and
 * then a load that works costs next to nothing. Otherwise the plan goes first, and supplies only
 * what files show to be missing. Every other ending is a jump to glibc, as the caller.
 */
#include "preload/dlopen.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "plan/plan.h"
#include "preload/lock.h"
#include "preload/memory.h"

enum policy {
    POLICY_UNKNOWN,
    POLICY_RESCUE,
    POLICY_ENFORCE,
    POLICY_STAND_ASIDE,
};

static enum policy policy(void)
{
    static _Atomic enum policy known;

    if (!atomic_load_explicit(&known, memory_order_relaxed))
        known = getauxval(AT_SECURE)                   ? POLICY_STAND_ASIDE
                : secure_getenv(PLAN_ENFORCE_VARIABLE) ? POLICY_ENFORCE
                                                       : POLICY_RESCUE;
    return atomic_load_explicit(&known, memory_order_relaxed);
}

static void compare_searches(void *context)
{
    struct call *call = context;

    call->glibc_first = live_same_search(&call->arena, call->rescue.caller, call->rescue.file);
}

static void choose_order(void *context)
{
    struct call *call = context;

    if (!arena_run(&call->arena, compare_searches, call))
        call->stand_aside = true;
    /* glibc will not search at all. */
    else if (!call->glibc_first && live_has_soname(call->rescue.file))
        call->stand_aside = true;
}

/*
 * A name that has been rescued holds for the process, like any soname. One without a version is
 * planned anew, as its meaning depends on who asks.
 */
static const char *remembered(const struct rescue *rescue)
{
    bool anew = text_ends(rescue->file, ".so") && !(rescue->mode & RTLD_NOLOAD);

    return anew ? NULL : memory_remap(rescue->file);
}

static void plan_and_load(void *context)
{
    struct call *call = context;
    const char *path = call->rescue.failed ? remembered(&call->rescue) : NULL;

    if (path)
        call->rescue.name = path;
    else if (!(call->rescue.mode & RTLD_NOLOAD))
        rescue_run(&call->arena, &call->rescue);
}

/* glibc's message begins with what it could not load: a path if it found the file, else the name.
 */
static const char *unfound_name(const char *message, char *name)
{
    size_t length = message ? strcspn(message, "/:") : 0;

    if (!length || length > NAME_MAX || message[length] != ':')
        return NULL;
    *(char *)mempcpy(name, message, length) = '\0';
    return name;
}

/* Out of line: the buffer is for failures only. */
__attribute__((noinline)) static void after_failure(struct call *call)
{
    struct rescue *rescue = &call->rescue;
    char unfound[NAME_MAX + 1];

    rescue->failed = true;
    rescue->unfound = unfound_name(dlerror(), unfound);
    lock_run(plan_and_load, call);
    rescue->unfound = NULL;
}

/* Whether glibc's failure can stand as it is, which spares repeating the call for its message. */
static bool failure_stands(const struct rescue *rescue)
{
    if (rescue->mode & RTLD_NOLOAD)
        return !memory_remap(rescue->file);
    return strchr(rescue->file, '/') && !memory_may_have_rule(rescue->file) &&
           access(rescue->file, F_OK) != 0;
}

void call_decide(struct call *call)
{
    struct rescue *rescue = &call->rescue;

    rescue->name = rescue->file;
    if (!rescue->file || !*rescue->file || !(rescue->mode & RTLD_BINDING_MASK) ||
        policy() == POLICY_STAND_ASIDE)
        return;
    rescue->caller = live_caller(call->return_address);
    if (!live_in_base_namespace(rescue->caller))
        return;

    rescue->enforce = policy() == POLICY_ENFORCE;
    if (strchr(rescue->file, '/'))
        call->glibc_first = !strchr(rescue->file, '$');
    else if (!lock_run(choose_order, call) || call->stand_aside)
        return;

    if (!call->glibc_first || (rescue->enforce && !(rescue->mode & RTLD_NOLOAD))) {
        lock_run(plan_and_load, call);
        return;
    }
    errno = call->error;
    call->handle = live_dlopen()(rescue->file, rescue->mode);

    int error = errno;

    call->answered = call->handle || failure_stands(rescue);
    if (call->answered)
        call->error = error;
    else
        after_failure(call);
}

struct decision shim_dlopen(const char *file, int mode, const void *return_address)
{
    struct call call = {
        .rescue = {.file = file, .mode = mode},
        .return_address = return_address,
        .error = errno,
    };
    dlopen_function *next = live_dlopen();

    call_decide(&call);
    arena_free(&call.arena);
    errno = call.error;
    return call.answered ? (struct decision){call.handle, NULL}
                         : (struct decision){call.rescue.name, next};
}

/* Without this, a program built with gcc's AddressSanitizer refuses to start under any preload. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
