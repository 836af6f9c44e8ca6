#include "cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

static bool has(struct cli *cli, const char *dir, const char *name)
{
    return fs_exists(cli->arena, path_join(cli->arena, dir, name));
}

/* Whether uv or pipx has made the environment only to run a tool in. */
static bool is_for_a_tool(struct cli *cli, const char *prefix)
{
    return list_matches(places_tool, prefix) || has(cli, prefix, "pipx_metadata.json") ||
           has(cli, prefix, "uv-receipt.toml");
}

/* `prefix` may be NULL. */
static const char *python_in(struct cli *cli, const char *prefix)
{
    if (!prefix || !has(cli, prefix, "bin/python3"))
        return NULL;
    if (!is_for_a_tool(cli, prefix))
        return path_join(cli->arena, prefix, "bin/python3");

    /* `uv run --with` lays its environment over the user's. */
    struct python tool = {.settings =
                              fs_head(cli->arena, path_join(cli->arena, prefix, "pyvenv.cfg"))};
    const char *below = environment_setting(cli->arena, &tool, "extends-environment");

    return below && !is_for_a_tool(cli, below) ? python_in(cli, below) : NULL;
}

/* The Python of the environment that holds this command. */
static const char *own_python(struct cli *cli, bool virtual)
{
    const char *self = self_path(cli);
    const char *prefix =
        self && text_ends(self, "/bin/cudashim") ? environment_prefix_of(cli->arena, self) : NULL;

    if (!prefix || streq(prefix, "/usr"))
        return NULL;

    /* Outside a virtual environment, the command may just share a prefix with some Python. */
    bool installed = virtual ? has(cli, prefix, "pyvenv.cfg")
                             : has(cli, prefix, "libexec/" SHIM_LIBRARY) ||
                                   has(cli, prefix, "conda-meta");

    return installed ? python_in(cli, prefix) : NULL;
}

/*
 * The nearest .venv in or above the working directory, unless another user could have put it there.
 */
static const char *project_python(struct cli *cli)
{
    const char *named = getenv("UV_PROJECT_ENVIRONMENT");
    struct stat link, status;

    for (const char *dir = fs_absolute(cli->arena, "."); *dir == '/';
         dir = path_dir(cli->arena, dir)) {
        const char *prefix = path_join(cli->arena, dir, ".venv");

        if (named && *named && has(cli, dir, "pyproject.toml"))
            prefix = *named == '/' ? named : path_join(cli->arena, dir, named);
        if (has(cli, prefix, "pyvenv.cfg") && lstat(prefix, &link) == 0 &&
            stat(prefix, &status) == 0 && (link.st_uid == 0 || link.st_uid == geteuid()) &&
            (status.st_uid == 0 || status.st_uid == geteuid()))
            return python_in(cli, prefix);
        if (!dir[1])
            break;
    }
    return NULL;
}

/*
 * pyenv, asdf and mise put a program of their own on the PATH, and only that knows what it starts.
 */
static const char *behind_version_manager(struct cli *cli, const char *python)
{
    enum {
        SECONDS = 10
    };
    const struct object *file = machine_object(cli->machine, cli_real_path(cli, python));
    struct child child = {vec_of(cli->arena, python), .captured = STDOUT_FILENO,
                          .seconds = SECONDS};

    if (!file || (file->status != ELF_NOT_ELF && text_after(path_base(file->path), "py")))
        return python;
    vec_add_list(cli->arena, &child.words, "-I\0-S\0-c\0import sys; print(sys.executable)\0");

    struct child_result result = child_run(cli, &child);
    struct vec lines = text_split(cli->arena, result.text, "\n");

    if (result.succeeded && lines.n > 1 && *(const char *)lines.at[lines.n - 2] == '/')
        return lines.at[lines.n - 2];
    output_error(cli, "%s does not start a Python; name one with --python",
                 text_printable(cli->arena, python));
    return NULL;
}

static const char *python_on_path(struct cli *cli)
{
    struct vec dirs = text_split(cli->arena, getenv("PATH") ? getenv("PATH") : "/usr/bin", ":");

    vec_each(const char, entry, &dirs) {
        const char *dir = fs_absolute(cli->arena, *entry ? entry : ".");
        const char *path = path_join(cli->arena, dir, "python3");

        if (access(path, X_OK) == 0 && !is_for_a_tool(cli, path_dir(cli->arena, dir)))
            return path;
    }
    return NULL;
}

static const char *find_python(struct cli *cli)
{
    const char *conda = python_in(cli, environment_dir("CONDA_PREFIX"));
    const char *conda_name = getenv("CONDA_DEFAULT_ENV");
    const char *path = python_in(cli, environment_dir("VIRTUAL_ENV"));

    if (cli->named_python)
        return behind_version_manager(cli, cli->named_python);
    path = path ? path : own_python(cli, true);
    /* Every shell of a conda user has the base environment active, so a project's comes first. */
    if (!path && !(conda_name && streq(conda_name, "base")))
        path = conda;
    path = path ? path : project_python(cli);
    path = path ? path : conda;
    path = path ? path : own_python(cli, false);
    if (path)
        return path;
    path = python_on_path(cli);
    return path ? behind_version_manager(cli, path) : NULL;
}

const char *interpreter_chosen(struct cli *cli)
{
    if (!cli->python_known)
        interpreter_choose(cli, find_python(cli));
    return cli->python;
}

struct python interpreter_described(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));

    return environment_python(cli->machine, &process.programs);
}

void interpreter_choose(struct cli *cli, const char *interpreter)
{
    cli->python = text_copy(cli->arena, interpreter);
    cli->python_known = true;
}

const char *interpreter_for_file(struct cli *cli, const char *path)
{
    struct arena *arena = cli->machine->arena;
    const char *own = environment_site_of(arena, path)
                          ? path_join(arena, environment_prefix_of(arena, path), "bin/python3")
                          : NULL;

    return own && machine_has(cli->machine, own) ? own : interpreter_chosen(cli);
}
