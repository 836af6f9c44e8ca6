/* What the files of libcudashim.so share. Start reading at decide() in dlopen.c. */
#pragma once

#include <link.h>
#include <stdbool.h>

#include "plan/plan.h"

/* next.c: The functions that the shim stands in front of. */

typedef void *dlopen_function(const char *file, int mode);
typedef void *dlsym_function(void *handle, const char *name);

/* The dlopen that a caller would reach without the shim: the next in line, unless one is set. */
dlopen_function *next_dlopen(void);
void next_set_dlopen(dlopen_function *function);

/* glibc's own. Through a preloaded wrapper, RTLD_NEXT would count from the wrapper. */
dlsym_function *next_dlsym(void);
dlopen_function *next_glibc_dlopen(void);

/*
 * Marks this thread as running the shim's code, or not, and returns what it was. A wrapper of
 * malloc or open may call dlopen from within that code, and must then be passed straight on.
 */
bool next_set_inside(bool inside);

/* Calls the next dlopen from inside. The constructors that it runs are served like any caller. */
void *next_open(const char *file, int mode);

/* lock.c: The dynamic loader's lock. */

/*
 * Runs job(context) under the dynamic loader's own lock, as glibc runs constructors. Returns false
 * if it did not run. Afterwards dlerror() has nothing to report.
 */
bool lock_run(void (*job)(void *), void *context);

/* stack.c: Room for the planner in a thread that has only enough stack for dlopen itself. */

/*
 * Runs job(context), on a stack of its own if little of the thread's is left. Returns false if it
 * did not run. Needs the loader's lock.
 */
bool stack_run(void (*job)(void *), void *context);

/*
 * history.c: What the shim keeps between calls. Lists only grow, by one atomic store, so any thread
 * may read them and fork is safe. Adding needs the loader's lock. Without memory, nothing is
 * remembered.
 */

/* Records that a rescue has loaded a CUDA library of that soname; and whether one has. */
void history_add_rescued(const char *soname);
bool history_is_rescued(const char *soname);
bool history_has_rescues(void);

/* Records that `name` stands for `path`; and the path for which it last stood, or NULL. */
void history_add_remap(const char *name, const char *path);
const char *history_remap(const char *name);

/* Records that `caller` was refused a soname; and all those that it was. */
void history_add_error(const char *caller, const char *soname);
struct vec history_errors(struct arena *arena, const char *caller);

/* Keeps the names that rules are for, unless it has them already. */
void history_keep_rules(const struct config *config);

/* False once the rules have been read: if there were none, or none for `name`. */
bool history_may_have_rules(void);
bool history_may_have_rule(const char *name);

/* The paths of the executable, which cannot be found again once the process has moved. */
void history_keep_programs(const struct vec *paths);
struct vec history_programs(struct arena *arena);

/* How many objects the shim has loaded. */
unsigned history_loads(void);
void history_count_load(void);

/* live.c: The running process. What reads the list of objects needs the loader's lock. */

/* The executable, which heads the list. */
struct link_map *live_program(void);

/* The name of its file. */
const char *live_program_name(struct arena *arena);

/* Whether the shim came in with the program, before glibc, rather than through dlopen. */
bool live_is_preloaded(void);

/* The lowest address of an object, or NULL. */
const void *live_start(const struct link_map *map);

/* The object that holds `address`; as for glibc, the executable if there is none. */
struct link_map *live_caller(const void *address);

/* Whether the object is in the program's own namespace, not one of dlmopen's. */
bool live_in_base_namespace(struct link_map *map);

/* How glibc's search for a name depends on who calls. */
enum search {
    SEARCH_UNKNOWN,     /* it could not be found out */
    SEARCH_COMMON,      /* it would end alike for the caller and for the shim */
    SEARCH_CALLERS_OWN, /* a directory that only one of them searches has the name */
    SEARCH_NEEDLESS,    /* the same, but a loaded object has the name, so there is no search */
};

/* These two take the loader's lock themselves. `arena` must not be running a job. */
enum search live_search(struct arena *arena, struct link_map *caller, const char *name);

/* Whether `file` is still listed after failing to load for want of `unfound`, which may be NULL. */
bool live_is_half_loaded(const char *file, const char *unfound);

/* Fills `process`, and sets the request's `caller` and `dirs`. */
void live_describe(struct machine *machine, struct link_map *caller, struct process *process,
                   struct request *request);

/* frames.c: Asks CPython who is calling. */

/*
 * If this thread is running Python code, appends its sys.path to `path`, and unless `script` is
 * NULL fills that from its frames. Leaves any pending exception as it was. It runs the
 * interpreter's code, so it is not for use under the loader's lock. `arena` must not be running a
 * job; if it runs short, false is returned.
 */
bool frames_read(struct arena *arena, struct vec *path, struct script *script);

/* memfile.c: A generated object in memory, under a path that dlopen accepts. */

struct memfile {
    bool open;
    int fd, dir_fd;
    const char *path;
};

/* Returns why it cannot be made or could not be mapped as code, or NULL. Close it either way. */
const char *memfile_create(struct arena *arena, struct memfile *file, const char *name,
                           struct elf_span image);

/* The object stays loaded. Does nothing to one that is zeroed or closed. */
void memfile_close(struct memfile *file);

/* apply.c: Carries out a plan's loads. */

/* Zero-initialise. */
struct loads {
    void *handle;            /* the request's, or NULL if glibc is to be given the request again */
    const char *explanation; /* why a load failed, or NULL */

    /* Private. */
    struct arena *arena;
    struct log log;
    const char *name;
    int mode;
    struct vec actions, sonames;
};

/*
 * Makes every generated object before anything is loaded, and copies all that it needs of the plan.
 * Returns why one cannot be made, or NULL. Needs the loader's lock.
 */
const char *apply_prepare(struct loads *loads, const struct plan *plan, const struct log *log);

/*
 * Loads each in turn, logs the remaps, and closes the generated objects. `mode` is the request's.
 *
 * Not for use under the loader's lock, or on the planner's stack: another wrapper of dlopen may
 * take a lock of its own first, and constructors need the stack that they would have had.
 */
void apply_run(struct loads *loads, int mode);

/* Closes the generated objects without loading them. */
void apply_close(struct loads *loads);

/* Logs that `name` was not rescued, and returns that line. */
const char *apply_report_error(struct arena *arena, const struct log *log, const char *name,
                               const char *error);

/* consult.c: Asks the planner about one dlopen in the running process. Nothing is loaded here. */

struct question {
    struct arena arena; /* holds the answers too; the caller frees it */
    const char *file;
    int mode;
    struct link_map *caller;
    bool direct, enforce; /* see struct request, and FIX_WRONG_COPIES */
    const char *unfound;  /* see struct request */

    /* Private. */
    struct vec python_path;
    struct script script;
    struct machine *machine;
};

enum ruling {
    RULING_LEAVE,     /* give glibc the request as it is */
    RULING_OPEN,      /* give it `name` instead, which lasts as long as the process */
    RULING_LOAD,      /* carry out `loads` */
    RULING_WILL_FAIL, /* glibc will fail: on the file `name`, or if NULL for want of one */
};

struct answer {
    enum ruling ruling;
    const char *name;
    struct loads *loads;
    const char *explanation; /* why the request will fail, a line for each cause; or NULL */
};

/*
 * Whether the request may be the shim's to deal with. If it is, and Python code made it, this reads
 * that code's frames for the next consultation.
 */
bool consult_is_worthwhile(struct question *question);

/* Plans under the loader's lock, and logs any error. */
struct answer consult(struct question *question, enum attempt attempt);

/*
 * late.c: Getting the calls that a preload would not. A process that started without the shim has
 * bound every object to glibc's dlopen, and RTLD_DEEPBIND binds one to it in any process.
 */

/* Makes objects that are loaded with RTLD_DEEPBIND from now on call the shim. Clears dlerror(). */
void late_serve_deep(void);

/* dlopen.c: Decides what becomes of one dlopen. */

struct call {
    struct question question;
    const void *return_address;
    int error; /* errno: as it was on entry, then as glibc left it */

    /* The result: a name to pass to the next dlopen as the caller, or if that is done, a handle. */
    bool done;
    const char *name;
    void *handle;
    const char *explanation; /* why it will fail, a line for each cause; or NULL */
};

/* Takes the question's `file`, `mode` and `direct`, and the next two members. Sets the result. */
void call_decide(struct call *call);

struct decision {
    const void *value;
    dlopen_function *next;
};

/* See entry.S. */
struct decision shim_dlopen(const char *file, int mode, const void *return_address);
