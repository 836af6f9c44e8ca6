/*
 * The loader fails before any code of a child runs, so `cudashim run` has to see each exec. Most
 * are passed on as they are. For the others the command is asked first, and the same call is then
 * made with the variables that it names.
 */
#include "exec/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/libc.h"
#include "base/text.h"

#define EXPORT __attribute__((visibility("default")))

/* Before 2.36, RTLD_NEXT finds the oldest version, which runs a file without "#!". */
#if defined(__x86_64__)
#define SPAWN_VERSION "GLIBC_2.15"
#else
#define SPAWN_VERSION "GLIBC_2.17"
#endif

/* One call, of any of the functions. */
struct start {
    const char *file;
    char *const *argv, *const *envp;
    bool searches;
    const int *fd; /* for fexecve, of which `file` is then a name */
    bool spawns;   /* with the next three */
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static __typeof__(execve) *next_exec[2];
static __typeof__(fexecve) *next_fexecve;
static __typeof__(posix_spawn) *next_spawn[2];
static const char *command;

/* So that the programs which a Python starts find its wheels. */
static void announce_python(void)
{
    const char *path = strchr(program_invocation_name, '/') ? program_invocation_name
                                                            : (char *)getauxval(AT_EXECFN);
    char *dir = NULL, *absolute = NULL;

    if (!path || !text_after(path_base(path), "python"))
        return;
    if (*path != '/' && (!(dir = getcwd(NULL, 0)) || asprintf(&absolute, "%s/%s", dir, path) < 0))
        absolute = NULL;
    if (*path == '/' || absolute)
        setenv("CUDASHIM_PYTHON", absolute ? absolute : path, true);
    free(dir);
    free(absolute);
}

static __typeof__(posix_spawn) *find_spawn(const char *name)
{
    return (__typeof__(posix_spawn) *)(libc_is_glibc() ? dlvsym(RTLD_NEXT, name, SPAWN_VERSION)
                                                       : dlsym(RTLD_NEXT, name));
}

/* Now, since dlsym is not for the child of vfork, and the program may clear its environment. */
__attribute__((constructor)) static void set_up(void)
{
    const char *variable = secure_getenv(EXEC_COMMAND_VARIABLE);
    int error = errno;

    if (next_exec[0])
        return;
    next_exec[0] = (__typeof__(execve) *)dlsym(RTLD_NEXT, "execve");
    next_exec[1] = (__typeof__(execve) *)dlsym(RTLD_NEXT, "execvpe");
    next_fexecve = (__typeof__(fexecve) *)dlsym(RTLD_NEXT, "fexecve");
    next_spawn[0] = find_spawn("posix_spawn");
    next_spawn[1] = find_spawn("posix_spawnp");
    command = variable && libc_is_glibc() ? strdup(variable) : NULL;
    if (command)
        announce_python();
    errno = error;
}

/* Returns 0 for a spawn that succeeds, and otherwise an errno value. */
static int pass_on(const struct start *s, char *const *envp)
{
    if (s->spawns)
        return next_spawn[s->searches](s->pid, s->file, s->actions, s->attributes, s->argv, envp);
    if (s->fd)
        next_fexecve(*s->fd, s->argv, envp);
    else
        next_exec[s->searches](s->file, s->argv, envp);
    return errno;
}

static struct reply plan(const struct start *s)
{
    char *buffer = alloca(s->searches ? fs_which_size(s->file) : 1);
    const char *path = s->searches ? fs_which(s->file, buffer) : s->file;
    /* What an earlier executable was given must be taken back, even from a plain one. */
    bool inherits = ask_count(s->envp, EXEC_SUPPLIED_VARIABLE "=");

    if (!path || !screen_wants_plan(path, inherits))
        return (struct reply){0};
    return ask_command(next_spawn[0], command, path, s->envp);
}

static bool is_changed(const char *entry, const char *changes, size_t size)
{
    for (const char *change = changes; change < changes + size; change += strlen(change) + 1) {
        size_t length = strcspn(change, "=");

        if (strncmp(entry, change, length) == 0 && entry[length] == '=')
            return true;
    }
    return false;
}

static int pass_on_changed(const struct start *s, char *changes, size_t size)
{
    size_t count = ask_count(s->envp, "");

    for (size_t i = 0; i < size; i++)
        count += !changes[i];

    char **envp = alloca((count + 1) * sizeof(*envp)), **end = envp;

    for (char *const *entry = s->envp; entry && *entry; entry++)
        if (!is_changed(*entry, changes, size))
            *end++ = *entry;
    for (char *change = changes; change < changes + size; change += strlen(change) + 1)
        if (strchr(change, '='))
            *end++ = change;
    *end = NULL;
    return pass_on(s, envp);
}

static int start(const struct start *s)
{
    int error = errno, cancel_state;

    set_up();
    if (!command || !s->file)
        return pass_on(s, s->envp);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

    struct reply reply = plan(s);
    char *changes = reply.size ? memcpy(alloca(reply.size), reply.changes, reply.size) : NULL;

    ask_release(&reply);
    pthread_setcancelstate(cancel_state, NULL);
    errno = error;
    if (reply.error)
        return reply.error;
    return changes ? pass_on_changed(s, changes, reply.size) : pass_on(s, s->envp);
}

static int exec(const char *file, char *const *argv, char *const *envp, bool searches)
{
    errno = start(&(struct start){.file = file, .argv = argv, .envp = envp, .searches = searches});
    return -1;
}

static int exec_list(const char *file, const char *first, va_list rest, bool searches,
                     bool has_envp)
{
    size_t count = 0;
    va_list counted;

    va_copy(counted, rest);
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);

    const char **argv = alloca((count + 1) * sizeof(*argv));

    argv[0] = first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, const char *);
    return exec(file, (char *const *)argv, has_envp ? va_arg(rest, char *const *) : environ,
                searches);
}

#define DEFINE_LIST(name, searches, has_envp)                                                      \
    EXPORT int name(const char *file, const char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(file, first, rest, searches, has_envp);                             \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST(execl, false, false)
DEFINE_LIST(execlp, true, false)
DEFINE_LIST(execle, false, true)

EXPORT int execv(const char *path, char *const argv[])
{
    return exec(path, argv, environ, false);
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return exec(path, argv, envp, false);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return exec(file, argv, environ, true);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return exec(file, argv, envp, true);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    char path[sizeof("/proc/self/fd/") + 3 * sizeof(fd)];

    (void)snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    errno = start(&(struct start){path, argv, envp, .fd = &fd});
    return -1;
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return start(&(struct start){path, argv, envp, false, NULL, true, pid, actions, attributes});
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return start(&(struct start){file, argv, envp, true, NULL, true, pid, actions, attributes});
}
