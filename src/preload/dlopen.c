/*
 * glibc goes first whenever calling it from here is the same as calling it from the caller, and
 * then a load that works costs next to nothing. The shim looks ahead, in the files, if that is not
 * so, if wrong copies are to be mended, or if an earlier rescue could get in the way. A failure
 * that it foresees, glibc confirms by path. Every ending but a success of those calls is a jump to
 * glibc, as the caller.
 */
#include "preload/dlopen.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "config/keys.h"
#include "preload/frames.h"
#include "preload/history.h"
#include "preload/late.h"
#include "preload/lock.h"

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
        known = getauxval(AT_SECURE)                                      ? POLICY_STAND_ASIDE
                : keys_means_yes(secure_getenv(REQUEST_ENFORCE_VARIABLE)) ? POLICY_ENFORCE
                                                                          : POLICY_RESCUE;
    return atomic_load_explicit(&known, memory_order_relaxed);
}

/* How glibc's search for a request depends on who calls. */
enum search {
    SEARCH_UNKNOWN, /* it could not be found out */
    SEARCH_COMMON,
    SEARCH_CALLERS_OWN,
    SEARCH_NEEDLESS, /* the caller's own, but a loaded object has the name */
};

struct comparison {
    struct rescue *rescue;
    enum search search;
};

static void compare(void *context)
{
    struct comparison *c = context;
    struct rescue *rescue = c->rescue;

    c->search = live_same_search(&rescue->arena, rescue->caller, rescue->file) ? SEARCH_COMMON
                : live_has_soname(rescue->file)                                ? SEARCH_NEEDLESS
                                                                               : SEARCH_CALLERS_OWN;
}

static void compare_in_arena(void *context)
{
    struct comparison *c = context;

    arena_run(&c->rescue->arena, compare, c);
}

static enum search classify(struct rescue *rescue)
{
    struct comparison c = {rescue, SEARCH_UNKNOWN};

    if (strchr(rescue->file, '/'))
        return strchr(rescue->file, '$') ? SEARCH_CALLERS_OWN : SEARCH_COMMON;
    lock_run(compare_in_arena, &c);
    return c.search;
}

/* Returns whether the ruling settles the call. */
static bool follow_ruling(struct call *call)
{
    const struct rescue *rescue = &call->rescue;

    if (rescue->ruling == RULING_OPEN)
        call->name = rescue->name;
    call->handle = rescue->handle;
    call->done = rescue->ruling == RULING_DONE;
    /* A constructor may have left one, as cuBLAS's does, and cuDNN aborts on that after a success.
     */
    if (call->done)
        dlerror();
    return call->done || rescue->ruling == RULING_OPEN;
}

/* Runs a stage that wants to know who is asking, unless the request is none of the shim's. */
static void consult(struct call *call, void (*stage)(void *))
{
    struct rescue *rescue = &call->rescue;
    struct script *script =
        strchr(rescue->file, '/') && !history_may_have_rules() ? NULL : &rescue->script;

    if (!lock_run(rescue_triage, rescue) || rescue->ruling != RULING_PLAN ||
        (rescue->from_bridge && !frames_read(&rescue->arena, &rescue->python_path, script)))
        return;
    if (lock_run(stage, rescue))
        follow_ruling(call);
}

struct failure {
    const char *attempt; /* what glibc was given */
    const char *unfound;
    unsigned loads_before;
    bool half_loaded;
};

/*
 * During a dlclose, glibc defers removing what a failed dlopen has mapped, and would abort on
 * meeting it again. If another thread's rescue came in between, this thread is not in a dlclose.
 */
static void check_half_loaded(void *context)
{
    struct failure *failure = context;

    failure->half_loaded = history_loads() == failure->loads_before &&
                           live_has_file(failure->attempt) &&
                           (!failure->unfound || live_lacks(failure->unfound));
}

/*
 * glibc's message begins with a path if it found the file, and with the name if it did not. The two
 * are alike for a file that an empty entry of a search path led to.
 */
static bool was_unfound(const char *name, const char *complaint)
{
    return text_ends(complaint, strerror(ENOENT)) || access(name, F_OK) != 0;
}

static void after_failure(struct call *call, struct failure *failure)
{
    const char *error = dlerror();
    char *message = strdup(error ? error : "");
    size_t length = message ? strcspn(message, "/:") : 0;

    if (length && message[length] == ':') {
        message[length] = '\0';
        failure->unfound = was_unfound(message, message + length + 1) ? message : NULL;
        call->rescue.unfound = failure->unfound;
    }
    if (!(call->rescue.mode & RTLD_NOLOAD))
        lock_run(check_half_loaded, failure);
    call->done = failure->half_loaded;
    /* The call cannot be repeated, so its message is brought back by failing on another name. */
    if (call->done)
        next_open(message && *message ? message : "?", RTLD_LAZY | RTLD_NOLOAD);
    else
        consult(call, rescue_after_failure);
    call->rescue.unfound = NULL;
    free(message);
}

/* Whether glibc's failure can stand as it is, which spares repeating the call for its message. */
static bool failure_stands(const struct rescue *rescue)
{
    if (rescue->mode & RTLD_NOLOAD)
        return !history_has_rescues();
    return strchr(rescue->file, '/') && !strchr(rescue->file, '$') && !history_may_have_rules() &&
           access(rescue->file, F_OK) != 0;
}

static void open_here(struct call *call, const char *file)
{
    errno = call->error;
    call->handle = next_open(file, call->rescue.mode);
    call->error = errno;
    call->done = true;
}

static void ask_glibc(struct call *call, const char *file)
{
    struct failure failure = {.attempt = file, .loads_before = history_loads()};
    int error = call->error;

    open_here(call, file);
    if (!call->handle && !failure_stands(&call->rescue)) {
        call->error = error;
        after_failure(call, &failure);
    }
}

static void decide(struct call *call)
{
    struct rescue *rescue = &call->rescue;
    bool loads_nothing = rescue->mode & RTLD_NOLOAD;

    rescue->caller = live_caller(call->return_address);
    if (!live_in_base_namespace(rescue->caller))
        return;
    history_add_request(rescue->file);
    if (rescue->mode & RTLD_DEEPBIND)
        late_serve_deep();

    enum search search = classify(rescue);

    if (search == SEARCH_UNKNOWN)
        return;
    rescue->enforce = policy() == POLICY_ENFORCE && !loads_nothing;
    if (history_has_rescues() || (rescue->enforce && search != SEARCH_NEEDLESS) ||
        (search == SEARCH_CALLERS_OWN && !loads_nothing))
        lock_run(rescue_look_ahead, rescue);

    if (follow_ruling(call))
        return;
    if (rescue->ruling == RULING_RESCUED_BEFORE) {
        consult(call, rescue_reconsider);
    } else if (search == SEARCH_COMMON) {
        ask_glibc(call, rescue->file);
    } else if (rescue->ruling == RULING_WILL_FAIL && rescue->path) {
        ask_glibc(call, rescue->path);
    } else if (rescue->ruling == RULING_WILL_FAIL) {
        rescue->unfound = strchr(rescue->file, '/') ? NULL : rescue->file;
        consult(call, rescue_after_failure);
    }
}

void call_decide(struct call *call)
{
    struct rescue *rescue = &call->rescue;

    call->name = rescue->file;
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
    arena_free(&call.rescue.arena);
    errno = call.error;
    return call.done ? (struct decision){call.handle, NULL} : (struct decision){call.name, next};
}

/* Without this, a program built with gcc's AddressSanitizer refuses to start under any preload. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
