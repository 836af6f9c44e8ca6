/*
 * glibc goes first whenever calling it from here is the same as calling it from the caller, and
 * then a load that works costs next to nothing. Otherwise files are read first, and only if they
 * foretell a failure is glibc asked, by path, to confirm it. Every ending but a success of those
 * calls is a jump to glibc, as the caller.
 */
#include "preload/dlopen.h"

#include <dlfcn.h>
#include <errno.h>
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

    /* For a name that is loaded, glibc will not search at all. */
    call->stand_aside = !arena_run(&call->arena, compare_searches, call) ||
                        (!call->glibc_first && live_has_soname(call->rescue.file));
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

/*
 * During a dlclose, glibc defers removing what a failed dlopen has mapped, and would abort on
 * meeting it again. If another thread's rescue came in between, this thread is not in a dlclose.
 */
static bool left_half_loaded(const struct call *call)
{
    const char *unfound = call->rescue.unfound;

    if (memory_loads() != call->loads_before || !live_has_file(call->attempt))
        return false;
    return !unfound || live_lacks(unfound);
}

static void plan_and_load(void *context)
{
    struct call *call = context;
    struct rescue *rescue = &call->rescue;
    const char *path = rescue->failed ? remembered(rescue) : NULL;

    if (path)
        rescue->name = path;
    else if (rescue->failed && left_half_loaded(call))
        call->answered = true;
    else if (!(rescue->mode & RTLD_NOLOAD))
        rescue_run(&call->arena, rescue);
}

/* glibc's message begins with a path if it found the file, and with the name if it did not. */
static void after_failure(struct call *call)
{
    struct rescue *rescue = &call->rescue;
    const char *error = dlerror();
    char *message = strdup(error ? error : "");
    size_t length = message ? strcspn(message, "/:") : 0;

    if (length && message[length] == ':') {
        message[length] = '\0';
        rescue->unfound = message;
    }
    rescue->failed = true;
    lock_run(plan_and_load, call);
    /* The call cannot be repeated, so its message is brought back by failing on another name. */
    if (call->answered)
        next_open(message && *message ? message : "?", RTLD_LAZY | RTLD_NOLOAD);
    rescue->unfound = NULL;
    free(message);
}

/* Whether glibc's failure can stand as it is, which spares repeating the call for its message. */
static bool failure_stands(const struct rescue *rescue)
{
    if (rescue->mode & RTLD_NOLOAD)
        return !memory_remap(rescue->file);
    return strchr(rescue->file, '/') && !strchr(rescue->file, '$') &&
           !memory_may_have_rule(rescue->file) && access(rescue->file, F_OK) != 0;
}

static void ask_glibc(struct call *call, const char *file)
{
    call->attempt = file;
    call->loads_before = memory_loads();
    errno = call->error;
    call->handle = next_open(file, call->rescue.mode);

    int error = errno;

    call->answered = call->handle || failure_stands(&call->rescue);
    if (call->answered)
        call->error = error;
    else
        after_failure(call);
}

static void decide(struct call *call)
{
    struct rescue *rescue = &call->rescue;

    rescue->caller = live_caller(call->return_address);
    if (!live_in_base_namespace(rescue->caller))
        return;
    if (strchr(rescue->file, '/'))
        call->glibc_first = !strchr(rescue->file, '$');
    else if (!lock_run(choose_order, call) || call->stand_aside)
        return;

    rescue->enforce = policy() == POLICY_ENFORCE && !(rescue->mode & RTLD_NOLOAD);
    if (!call->glibc_first || rescue->enforce)
        lock_run(plan_and_load, call);
    if (rescue->name != rescue->file || rescue->refusal)
        return;
    if (call->glibc_first)
        ask_glibc(call, rescue->file);
    else if (rescue->confirm)
        ask_glibc(call, rescue->confirm);
}

void call_decide(struct call *call)
{
    struct rescue *rescue = &call->rescue;

    rescue->name = rescue->file;
    if (!rescue->file || !*rescue->file || !(rescue->mode & RTLD_BINDING_MASK) ||
        next_set_inside(true))
        return;
    if (policy() != POLICY_STAND_ASIDE)
        decide(call);
    next_set_inside(false);
}

struct decision shim_dlopen(const char *file, int mode, const void *return_address)
{
    struct call call = {
        .rescue = {.file = file, .mode = mode},
        .return_address = return_address,
        .error = errno,
    };
    dlopen_function *next = next_dlopen();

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
