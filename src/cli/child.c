#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static volatile sig_atomic_t received;
static volatile pid_t running;

static void pass_signal_on(int number)
{
    received = number;
    if (running > 0)
        kill(running, number);
}

static _Noreturn void become(const struct child *child, char **argv, int output)
{
    int null = child->shown ? -1 : open("/dev/null", O_RDWR);

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(output, child->captured);
    vec_each(char, variable, &child->variables)
        (void)(strchr(variable, '=') ? putenv(variable) : unsetenv(variable));
    if (!child->dir || chdir(child->dir) == 0)
        execv(argv[0], argv);
    perror(argv[0]);
    _exit(EXIT_BROKEN);
}

/* Reads to the end, and keeps the last of it. Returns NULL if the child takes too long. */
static const char *read_output(struct cli *cli, const struct child *child, int input)
{
    enum {
        KEPT = 64 * 1024
    };
    char *text = arena_take(cli->arena, 2 * KEPT + 1);
    time_t deadline = time(NULL) + child->seconds;
    size_t size = 0;

    for (ssize_t length = 1; length > 0;) {
        int milliseconds = child->seconds ? (int)(deadline - time(NULL)) * 1000 : -1;

        if ((child->seconds && milliseconds < 0) ||
            TEMP_FAILURE_RETRY(poll(&(struct pollfd){input, POLLIN}, 1, milliseconds)) <= 0)
            return NULL;
        if (size > KEPT) {
            memmove(text, text + size - KEPT, KEPT);
            size = KEPT;
        }
        length = TEMP_FAILURE_RETRY(read(input, text + size, KEPT));
        if (length > 0 && child->shown)
            fs_write(STDERR_FILENO, text + size, (size_t)length);
        size += length > 0 ? (size_t)length : 0;
    }
    text[size] = '\0';
    return text;
}

struct child_result child_run(struct cli *cli, const struct child *child)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction saved[ARRAY_SIZE(signals)];
    struct vec argv = {0};
    int ends[2], status = -1;

    vec_extend(cli->arena, &argv, &child->words);
    vec_push(cli->arena, &argv, NULL);
    (void)fflush(stdout);
    if (pipe2(ends, O_CLOEXEC) != 0)
        arena_fail(cli->arena, errno, argv.at[0]);
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        if (sigaction(signals[i], NULL, &saved[i]) == 0 && saved[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = pass_signal_on}, NULL);
    running = fork();
    if (running == 0)
        become(child, (char **)argv.at, ends[1]);
    if (running < 0)
        arena_fail(cli->arena, errno, argv.at[0]);
    close(ends[1]);

    const char *text = read_output(cli, child, ends[0]);

    /* One that hangs in a driver cannot be waited for. */
    if (text)
        TEMP_FAILURE_RETRY(waitpid(running, &status, 0));
    else
        kill(running, SIGKILL);
    running = 0;
    close(ends[0]);
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        sigaction(signals[i], &saved[i], NULL);
    if (received && !child->shown)
        (void)raise(received);
    return (struct child_result){status == 0, received != 0, text ? text : ""};
}
