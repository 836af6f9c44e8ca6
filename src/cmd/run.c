#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cmd/cmd.h"
#include "exec/exec.h"

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

/* The directory of a link to `target`. */
static const char *cached_link(struct cli *cli, const char *name, const char *target)
{
    struct vec entries = vec_of(cli->arena, entry_link(cli, name, target));

    return cache_dir(cli, &entries);
}

/* LIBRARY_PATH is for the compiler alone, so a stub there is never loaded. */
static void make_driver_linkable(void *context)
{
    struct cli *cli = context;
    const char *name = toolchain_driver_name(cli);

    if (toolchain_finds(cli, name))
        return;

    const struct node *driver =
        context_plan(cli, driver_soname(cli->machine), FIX_FAILURES)->root->to;
    const char *library = driver ? driver->object->path : toolchain_driver_stub(cli);

    if (library)
        supply_extend_variable(cli, "LIBRARY_PATH", cached_link(cli, name, library), false);
}

static void preload(struct cli *cli, const char *name, const char *path)
{
    /* LD_PRELOAD is split at spaces and colons. */
    if (strpbrk(path, " :$"))
        path = path_join(cli->arena, cached_link(cli, name, path), name);
    supply_preload(cli, path);
}

/* Returns false, after saying why, if the command must not start. */
static bool prepare(struct cli *cli, const char *path)
{
    const char *shim = self_shim(cli), *hook = self_library(cli, EXEC_LIBRARY);

    if (!shim)
        return false;
    output_rule_errors(cli);
    supply_withdraw(cli);
    if (setenv(REQUEST_ENFORCE_VARIABLE, "yes", false) != 0 ||
        setenv(EXEC_COMMAND_VARIABLE, self_path(cli), true) != 0)
        arena_fail(cli->arena, errno, NULL);
    /* The driver does not depend on Python, and finding that may start a version manager. */
    interpreter_choose(cli, NULL);
    /* Most commands link nothing, and must not fail for want of a place to write. */
    arena_run(cli->arena, make_driver_linkable, cli);
    if (!supply_for(cli, path))
        return false;
    preload(cli, SHIM_LIBRARY, shim);
    if (hook)
        preload(cli, EXEC_LIBRARY, hook);
    return true;
}

static bool is_disabled(struct cli *cli)
{
    return config_flag(&machine_config(cli->machine)->settings, KEY_DISABLE);
}

/* Bypasses the C library's exec, which an outer `run` would plan a second time. */
static void start(const char *path, char **argv)
{
    syscall(SYS_execve, path, argv, environ);
}

static int not_started(struct cli *cli, const char *command)
{
    int error = errno;

    output_failure(cli, command, error);
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

static int run(struct cli *cli)
{
    const char *command = cli->arguments[0], *path = cli_which(cli, command);

    if (!is_disabled(cli) && !prepare(cli, path))
        return EXIT_BROKEN;
    if (path)
        start(strchr(command, '/') ? command : path, cli->arguments);
    /* For its errors, and for a script without a first line. */
    execvp(command, cli->arguments);
    return not_started(cli, command);
}

static void print_string(const char *text)
{
    (void)fwrite(text, strlen(text) + 1, 1, stdout);
}

int run_plan(struct cli *cli)
{
    static const char *const names[] = {"LD_LIBRARY_PATH", "LD_PRELOAD", EXEC_SUPPLIED_VARIABLE};
    const char *before[ARRAY_SIZE(names)];

    for (char **entry = cli->arguments + 1; *entry; entry++)
        if (putenv(*entry) != 0)
            arena_fail(cli->arena, errno, NULL);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        before[i] = getenv(names[i]);
    supply_withdraw(cli);

    bool allowed = is_disabled(cli) || supply_for(cli, cli->arguments[0]);

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *value = getenv(names[i]);

        if (value != before[i])
            print_string(value ? text_format(cli->arena, "%s=%s", names[i], value) : names[i]);
    }
    print_string(allowed ? EXEC_ALLOWED : EXEC_FORBIDDEN);
    return EXIT_FINE;
}

const struct command command_run = {
    .name = "run",
    .usage = "[--] CMD [ARGUMENT...]",
    .summary = "Run a command with the shim, its own missing libraries, and -lcuda linkable",
    .help = "The command replaces this process, so signals and the exit status are its own.\n"
            "Each program that it starts is served in the same way.\n\n"
            "Examples:\n"
            "  cudashim run -- python app.py\n"
            "  cudashim run -- ./llama-server -m model.gguf\n"
            "  cudashim run -- make\n",
    .fewest = 1,
    .most = -1,
    .passes_on = true,
    .run = run,
};
