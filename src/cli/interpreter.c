#include "cli/cli.h"

#include <stdlib.h>

static const char *python_in(struct cli *cli, const char *prefix)
{
    const char *path = prefix ? path_join(cli->arena, prefix, "bin/python3") : NULL;

    return path && fs_exists(cli->arena, path) ? path : NULL;
}

/* pyenv puts a script on the PATH, which picks an interpreter as this does. */
static const char *behind_pyenv(struct cli *cli, const char *python)
{
    struct arena *arena = cli->arena;

    if (!python || !text_ends(python, "/shims/python3"))
        return python;

    const char *root = path_dir(arena, path_dir(arena, python)), *version = getenv("PYENV_VERSION");

    for (const char *dir = fs_absolute(arena, "."); !version && dir[1]; dir = path_dir(arena, dir))
        version = fs_head(arena, path_join(arena, dir, ".python-version"));
    version = version ? version : fs_head(arena, path_join(arena, root, "version"));
    version = version ? text_slice(arena, version, strcspn(version, ": \r\n")) : "system";

    const char *chosen = python_in(cli, text_format(arena, "%s/versions/%s", root, version));

    return chosen ? chosen : python_in(cli, "/usr");
}

/* The Python of the environment that holds this command, unless that is a tool's own. */
static const char *own_python(struct cli *cli, bool virtual)
{
    struct arena *arena = cli->arena;
    const char *self = self_path(cli);
    const char *prefix =
        self && text_ends(self, "/bin/cudashim") ? environment_prefix_of(arena, self) : NULL;

    if (!prefix || streq(prefix, "/usr") || strstr(prefix, "/archive-v") ||
        fs_exists(arena, path_join(arena, prefix, "pipx_metadata.json")) ||
        fs_exists(arena, path_join(arena, prefix, "uv-receipt.toml")))
        return NULL;
    /* Outside a virtual environment, the command may just share a prefix with some Python. */
    if (virtual)
        return fs_exists(arena, path_join(arena, prefix, "pyvenv.cfg")) ? python_in(cli, prefix)
                                                                        : NULL;
    return fs_exists(arena, path_join(arena, prefix, "libexec/" SHIM_LIBRARY)) ||
                   fs_exists(arena, path_join(arena, prefix, "conda-meta"))
               ? python_in(cli, prefix)
               : NULL;
}

const char *interpreter_chosen(struct cli *cli)
{
    if (!cli->python_known) {
        const char *path = python_in(cli, environment_dir("VIRTUAL_ENV"));

        path = path ? path : own_python(cli, true);
        path = path ? path : python_in(cli, environment_dir("CONDA_PREFIX"));
        path = path ? path : own_python(cli, false);
        interpreter_choose(cli, path ? path : behind_pyenv(cli, cli_which(cli, "python3")));
    }
    return cli->python;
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
