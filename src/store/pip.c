#include "store/store.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static struct vec words(struct cli *cli, const char *program, const char *rest)
{
    struct vec list = vec_of(cli->arena, text_copy(cli->arena, program));
    struct vec more = text_split(cli->arena, rest, " ");

    vec_extend(cli->arena, &list, &more);
    return list;
}

static bool has_pip(struct cli *cli, const struct process *process)
{
    struct vec sites = environment_path(cli->machine, process);

    vec_each(const struct site, site, &sites)
        if (fs_exists(cli->arena, path_join(cli->arena, site->path, "pip/__main__.py")))
            return true;
    return false;
}

#define PIP_INSTALL "install --no-compile --no-user --no-warn-conflicts"
/* Links would tie the store to uv's cache. */
#define UV_INSTALL "pip install --link-mode copy"
/* "-m pip" would run a pip.py in the working directory. */
#define RUN_PIP                                                                                    \
    "import sys; sys.path = [p for p in sys.path if p]; import runpy; runpy.run_module('pip', "    \
    "run_name='__main__', alter_sys=True)"

struct vec pip_find(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct python python = environment_python(cli->machine, &process.programs);
    const char *uv = cli_which(cli, "uv"), *pip = cli_which(cli, "pip3");

    if (python.interpreter && has_pip(cli, &process) && !(uv && environment_is_uvs(&python))) {
        struct vec list = words(cli, python.interpreter, "-c CODE " PIP_INSTALL);

        list.at[2] = RUN_PIP;
        return list;
    }
    if (uv) {
        struct vec list = words(cli, uv, python.interpreter ? UV_INSTALL " --python" : UV_INSTALL);

        if (python.interpreter)
            vec_push(cli->arena, &list, text_copy(cli->arena, python.interpreter));
        return list;
    }
    pip = pip ? pip : cli_which(cli, "pip");
    return pip ? words(cli, pip, PIP_INSTALL) : (struct vec){0};
}

static volatile sig_atomic_t interrupted;
static volatile pid_t child;

static void on_signal(int number)
{
    interrupted = true;
    if (child > 0)
        kill(child, number);
}

static _Noreturn void become_installer(char **argv, const char *scratch)
{
    /* It must not go on writing after this command has been killed. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    /* On the store's file system, so that pip moves the files rather than copies them. */
    setenv("TMPDIR", scratch, true);
    /* These are about the environment, which is not being changed. */
    unsetenv("PIP_CONSTRAINT");
    unsetenv("UV_CONSTRAINT");
    unsetenv("PIP_PREFIX");
    unsetenv("PIP_ROOT");
    setenv("PIP_REQUIRE_VIRTUALENV", "0", true);
    setenv("PIP_ROOT_USER_ACTION", "ignore", true);
    setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1", true);
    execv(argv[0], argv);
    perror(argv[0]);
    _exit(EXIT_BROKEN);
}

enum pip_result pip_install(struct cli *cli, const struct vec *installer, const char *requirement,
                            const char *target, const char *scratch)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    const char *arguments[] = {"--no-deps", "--only-binary", ":all:", "--target",
                               target,      requirement,     NULL};
    struct sigaction saved[ARRAY_SIZE(signals)];
    struct vec argv = {0};
    int status = -1;

    vec_extend(cli->arena, &argv, installer);
    for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
        vec_push(cli->arena, &argv, arguments[i]);
    (void)fflush(stdout);
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        if (sigaction(signals[i], NULL, &saved[i]) == 0 && saved[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    child = fork();
    if (child == 0)
        become_installer((char **)argv.at, scratch);
    if (child < 0)
        output_failure(cli, argv.at[0], errno);
    else
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    child = 0;
    for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
        sigaction(signals[i], &saved[i], NULL);
    if (interrupted)
        return PIP_INTERRUPTED;
    return status == 0 ? PIP_INSTALLED : PIP_FAILED;
}
