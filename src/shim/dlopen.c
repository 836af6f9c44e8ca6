/*
 * One dlopen, from the call to its result; decide() has the whole course.
 *
 * glibc takes its search path from the caller's address. If a call from here would search the same
 * places, glibc goes first, and a load that works costs next to nothing. Otherwise only a jump
 * keeps the caller's address, and there is no coming back from it. So the files are read first, and
 * a failure that they foretell is confirmed by path. Every error ends in that jump too, so that
 * the error is glibc's own.
 */
#include "shim/shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/libc.h"

enum policy {
    POLICY_UNKNOWN,
    POLICY_RESCUE,
    POLICY_ENFORCE,
    POLICY_STAND_ASIDE,
};

static enum policy policy(void)
{
    static _Atomic enum policy known;
    enum policy found = known;

    if (found)
        return found;
    if (getauxval(AT_SECURE) || !libc_is_glibc())
        found = POLICY_STAND_ASIDE;
    else
        found = keys_means_yes(getenv(REQUEST_ENFORCE_VARIABLE)) ? POLICY_ENFORCE : POLICY_RESCUE;
    known = found;
    return found;
}

/* Returns whether the answer settles the call. */
static bool follow(struct call *call, struct answer answer)
{
    call->explanation = answer.explanation;
    if (answer.ruling == RULING_OPEN)
        call->name = answer.name;
    if (answer.ruling != RULING_LOAD)
        return answer.ruling == RULING_OPEN;
    apply_run(answer.loads, call->question.mode);
    call->explanation = answer.loads->explanation;
    call->handle = answer.loads->handle;
    call->done = call->handle;
    /* cuBLAS's constructor may leave a message, and cuDNN aborts on one after a success. */
    dlerror();
    return true;
}

static void rescue(struct call *call, const char *unfound)
{
    struct question *question = &call->question;

    /* RTLD_NOLOAD loads nothing, but finds what a name was remapped to. */
    if (question->mode & RTLD_NOLOAD) {
        const char *earlier = history_remap(question->file);

        call->name = earlier ? earlier : call->name;
        return;
    }
    question->unfound = unfound;
    if (consult_is_worthwhile(question))
        follow(call, consult(question, ATTEMPT_FAILED));
}

/*
 * The name that glibc could not find, cut out of its message; or NULL. The message begins with a
 * path if glibc found the file, which looks like a name if an empty search entry led to it.
 */
static const char *unfound_in(char *message)
{
    size_t length = strcspn(message, "/:");

    if (!length || message[length] != ':')
        return NULL;

    bool absent = text_ends(message, strerror(ENOENT));

    message[length] = '\0';
    return absent || access(message, F_OK) != 0 ? message : NULL;
}

static void after_failure(struct call *call, const char *attempt, unsigned loads_before)
{
    const char *error = dlerror();
    char *message = error ? strdup(error) : NULL;
    const char *unfound = message ? unfound_in(message) : NULL;

    /*
     * During a dlclose, glibc defers removing what a failed dlopen has mapped, and would abort on
     * meeting it again. If another thread's rescue came in between, this thread is not in a
     * dlclose.
     */
    call->done = !(call->question.mode & RTLD_NOLOAD) && live_is_half_loaded(attempt, unfound) &&
                 history_loads() == loads_before;
    /* The call cannot be repeated then, so a message is brought back by failing on another name. */
    if (call->done)
        next_open(message && *message ? message : "?", RTLD_LAZY | RTLD_NOLOAD);
    else
        rescue(call, unfound);
    free(message);
}

/* An extension that does not fit its framework may have loaded only thanks to an earlier rescue. */
static void after_success(struct call *call)
{
    const struct link_map *map = call->handle;

    if (!history_has_rescues() || (call->question.mode & RTLD_NOLOAD) ||
        !elf_loaded_needs(map->l_addr, map->l_ld, extension_links_framework))
        return;

    struct answer answer = consult(&call->question, ATTEMPT_LOADED);

    if (answer.ruling == RULING_OPEN) {
        dlclose(call->handle);
        call->done = false;
        follow(call, answer);
    }
}

/* Whether glibc's failure can stand as it is, which spares repeating the call for its message. */
static bool failure_stands(const struct question *question)
{
    if (question->mode & RTLD_NOLOAD)
        return !history_remap(question->file);
    return strchr(question->file, '/') && !strchr(question->file, '$') &&
           !history_may_have_rules() && access(question->file, F_OK) != 0;
}

static void ask_glibc(struct call *call, const char *file)
{
    unsigned loads_before = history_loads();
    int error_before = call->error;

    errno = error_before;
    call->handle = next_open(file, call->question.mode);
    call->error = errno;
    call->done = true;
    if (call->handle) {
        after_success(call);
    } else if (!failure_stands(&call->question)) {
        call->error = error_before;
        after_failure(call, file, loads_before);
    }
}

static void decide(struct call *call)
{
    struct question *question = &call->question;
    bool loads = !(question->mode & RTLD_NOLOAD);
    struct answer ahead = {RULING_LEAVE};

    question->caller = live_caller(call->return_address);
    if (!live_in_base_namespace(question->caller))
        return;
    if (question->mode & RTLD_DEEPBIND)
        late_serve_deep();

    enum search search = live_search(&question->arena, question->caller, question->file);

    if (search == SEARCH_UNKNOWN)
        return;
    question->enforce = loads && policy() == POLICY_ENFORCE;

    /* A caller that asks for a rescued library may only be probing for its version. */
    bool may_probe = loads && history_is_rescued(question->file) && consult_is_worthwhile(question);

    if (may_probe || (loads && search == SEARCH_CALLERS_OWN) ||
        (question->enforce && search != SEARCH_NEEDLESS)) {
        ahead = consult(question, ATTEMPT_PENDING);
        if (follow(call, ahead))
            return;
    }
    if (search == SEARCH_COMMON)
        ask_glibc(call, question->file);
    else if (ahead.ruling == RULING_WILL_FAIL && ahead.name)
        ask_glibc(call, ahead.name);
    else if (ahead.ruling == RULING_WILL_FAIL)
        rescue(call, strchr(question->file, '/') ? NULL : question->file);
}

void call_decide(struct call *call)
{
    const struct question *question = &call->question;

    call->name = question->file;
    if (!question->file || !*question->file || !(question->mode & RTLD_BINDING_MASK) ||
        next_set_inside(true))
        return;
    if (policy() != POLICY_STAND_ASIDE)
        decide(call);
    next_set_inside(false);
}

struct decision shim_dlopen(const char *file, int mode, const void *return_address)
{
    struct call call = {
        .question = {.file = file, .mode = mode},
        .return_address = return_address,
        .error = errno,
    };
    dlopen_function *next = next_dlopen();

    call_decide(&call);
    arena_free(&call.question.arena);
    errno = call.error;
    return call.done ? (struct decision){call.handle, NULL} : (struct decision){call.name, next};
}

/* Without this, a program built with gcc's AddressSanitizer refuses to start under any preload. */
__attribute__((visibility("default"))) const char *__asan_default_options(void);

const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
