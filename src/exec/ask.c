/*
 * A child that has called exec always sends SIGCHLD, and any wait() may reap it. So the command is
 * started by a go-between, which shares this process's memory and has no exit signal.
 */
#include "exec/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

enum {
    STACK_SIZE = 64 * 1024,
    LARGEST_OUTPUT = 320 * 1024, /* the kernel allows 128 KiB for each variable */
};

/* In shared memory, as emulators and valgrind give the go-between a copy of all the rest. */
struct errand {
    __typeof__(posix_spawn) *spawn;
    const char *command;
    char **argv, **envp;
    size_t size;
    char path[PATH_MAX], output[LARGEST_OUTPUT];
    char *words[];
};

size_t ask_count(char *const *words, const char *prefix)
{
    size_t count = 0;

    for (; words && *words; words++)
        count += text_after(*words, prefix) != NULL;
    return count;
}

/* The standard descriptors may be closed, and a new one then takes their place. */
static int move_up(int fd)
{
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

    close(fd);
    return moved;
}

static int go_between(void *context)
{
    struct errand *errand = context;
    int ends[2];
    pid_t pid;

    if (pipe(ends) != 0)
        return 1;

    int input = move_up(ends[0]), output = move_up(ends[1]);

    if (input < 0 || dup2(output, STDOUT_FILENO) < 0 ||
        errand->spawn(&pid, errand->command, NULL, NULL, errand->argv, errand->envp) != 0)
        return 1;
    close(output);
    close(STDOUT_FILENO);
    for (ssize_t length;
         (length = read(input, errand->output + errand->size, LARGEST_OUTPUT - errand->size)) > 0;)
        errand->size += (size_t)length;
    close(input);
    waitpid(pid, NULL, 0);
    return 0;
}

/* These paths would mean something else to the command. */
static const char *for_another_process(const char *path, char buffer[PATH_MAX])
{
    if (!text_after(path, "/proc/self/") && !text_after(path, "/proc/thread-self/") &&
        !text_after(path, "/dev/fd/"))
        return path;
    return readlink(path, buffer, PATH_MAX - 1) > 0 ? buffer : path;
}

static void compose(struct errand *errand, const char *path, char *const *envp)
{
    char **word = errand->argv = errand->words;

    *word++ = "cudashim";
    *word++ = EXEC_PLAN_OPTION;
    *word++ = (char *)for_another_process(path, errand->path);
    for (char *const *entry = envp; entry && *entry; entry++)
        if (text_after(*entry, "LD_"))
            *word++ = *entry;
    errand->envp = ++word;
    for (char *const *entry = envp; entry && *entry; entry++)
        if (!text_after(*entry, "LD_"))
            *word++ = *entry;
}

/* After `unshare --pid`, the first child becomes init, and the namespace dies when that exits. */
static bool next_child_may_be_init(void)
{
    struct stat own, childrens;

    return stat("/proc/thread-self/ns/pid", &own) == 0 &&
           (stat("/proc/thread-self/ns/pid_for_children", &childrens) != 0 ||
            own.st_ino != childrens.st_ino);
}

static void run_errand(struct errand *errand)
{
    /*
     * Not shared: under an emulator, the go-between runs on while its own child still reads this.
     */
    char *bottom = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    sigset_t all, saved;

    if (bottom == MAP_FAILED)
        return;

    char *stack = bottom + STACK_SIZE;

    /* A handler must not run in the go-between. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &saved);

    pid_t pid = clone(go_between, stack, CLONE_VM | CLONE_VFORK, errand);

    /* QEMU's user mode has no child without an exit signal. */
    if (pid < 0 && errno == EINVAL)
        pid = clone(go_between, stack, CLONE_VM | CLONE_VFORK | SIGCHLD, errand);
    if (pid > 0)
        waitpid(pid, NULL, __WALL);
    sigprocmask(SIG_SETMASK, &saved, NULL);
    munmap(bottom, STACK_SIZE);
}

static bool ends_with_word(const struct errand *errand, const char *word)
{
    size_t size = strlen(word) + 1;

    return errand->size >= size && memcmp(errand->output + errand->size - size, word, size) == 0;
}

struct reply ask_command(__typeof__(posix_spawn) *spawn, const char *command, const char *path,
                         char *const *envp)
{
    enum {
        OTHER_WORDS = 5 /* three arguments, and the end of each list */
    };
    size_t size = sizeof(struct errand) + (ask_count(envp, "") + OTHER_WORDS) * sizeof(char *);
    struct errand *errand = next_child_may_be_init() ? MAP_FAILED
                                                     : mmap(NULL, size, PROT_READ | PROT_WRITE,
                                                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (errand == MAP_FAILED)
        return (struct reply){0};
    errand->spawn = spawn;
    errand->command = command;
    compose(errand, path, envp);
    run_errand(errand);
    return (struct reply){
        .changes = errand->output,
        .size = ends_with_word(errand, EXEC_ALLOWED) ? errand->size - sizeof(EXEC_ALLOWED) : 0,
        .error = ends_with_word(errand, EXEC_FORBIDDEN) ? ELIBACC : 0,
        .memory = errand,
        .memory_size = size,
    };
}

void ask_release(struct reply *reply)
{
    if (reply->memory)
        munmap(reply->memory, reply->memory_size);
}
