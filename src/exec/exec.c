/*
 * The loader fails before any code of a child runs, so `cudashim run` has to see each exec. Most
 * are passed on as they are. The others become an exec of the command, which makes the plan and
 * then starts the program: in the same process, but never in a parent's memory.
 */
#include "exec/exec.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/text.h"
#include "exec/screen.h"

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
    bool spawns; /* with the next three */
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
    next_spawn[0] = (__typeof__(posix_spawn) *)dlvsym(RTLD_NEXT, "posix_spawn", SPAWN_VERSION);
    next_spawn[1] = (__typeof__(posix_spawn) *)dlvsym(RTLD_NEXT, "posix_spawnp", SPAWN_VERSION);
    command = variable ? strdup(variable) : NULL;
    if (command)
        announce_python();
    errno = error;
}

/* Returns 0 for a spawn that succeeds, and otherwise an errno value. */
static int pass_on(const struct start *s, const char *file, char *const *argv, bool searches)
{
    if (s->spawns)
        return next_spawn[searches](s->pid, file, s->actions, s->attributes, argv, s->envp);
    next_exec[searches](file, argv, s->envp);
    return errno;
}

static size_t count_words(char *const *words, const char *prefix)
{
    size_t count = 0;

    for (; words && *words; words++)
        count += text_after(*words, prefix) != NULL;
    return count;
}

static int through_command(const struct start *s, const char *option, const char *path)
{
    size_t count = count_words(s->argv, "");
    const char **argv = alloca((count + 4) * sizeof(*argv));
    char **envp =
        alloca((count_words(s->envp, "") + count_words(s->envp, "LD_") + 1) * sizeof(*envp));
    struct start held = *s;

    held.envp = envp;
    for (char *const *entry = s->envp; entry && *entry; entry++) {
        bool loaders = text_after(*entry, "LD_");

        if (loaders)
            *envp++ = EXEC_HELD_ENTRY;
        *envp++ = *entry + loaders;
    }
    *envp = NULL;
    argv[0] = "cudashim";
    argv[1] = option;
    argv[2] = path;
    memcpy(argv + 3, s->argv, (count + 1) * sizeof(*argv));
    return pass_on(&held, command, (char *const *)argv, false);
}

static bool wants_plan(const struct start *s, const char *path, bool scripts)
{
    return screen_wants_plan(path, count_words(s->envp, EXEC_SUPPLIED_VARIABLE "="), scripts);
}

static int start(const struct start *s)
{
    int error = errno;

    set_up();

    bool usual = command && s->file && s->argv && *s->argv;
    char *buffer = alloca(usual && s->searches ? screen_which_size(s->file) : 1);
    const char *path = !usual ? NULL : s->searches ? screen_which(s->file, buffer) : s->file;
    bool started = path && wants_plan(s, path, true) && through_command(s, EXEC_OPTION, path) == 0;

    errno = error;
    return started ? 0 : pass_on(s, s->file, s->argv, s->searches);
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

/* The command gets the descriptor, under the name that the kernel would have given it. */
EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    const struct start s = {.argv = argv, .envp = envp};
    int flags = fcntl(fd, F_GETFD);
    bool closes = flags & FD_CLOEXEC;
    char path[sizeof("/dev/fd/") + 3 * sizeof(fd)];

    set_up();
    (void)snprintf(path, sizeof(path), "/dev/fd/%d", fd);
    /* The kernel refuses a script that its interpreter could not open, as the caller must see. */
    if (command && flags >= 0 && count_words(argv, "") && wants_plan(&s, path, !closes)) {
        fcntl(fd, F_SETFD, 0);
        through_command(&s, closes ? EXEC_CLOSE_OPTION : EXEC_OPTION, path);
        fcntl(fd, F_SETFD, flags);
    }
    return next_fexecve(fd, argv, envp);
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return start(&(struct start){path, argv, envp, false, true, pid, actions, attributes});
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
{
    return start(&(struct start){file, argv, envp, true, true, pid, actions, attributes});
}
