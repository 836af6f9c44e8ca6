#include "cli/cli.h"

#include <limits.h>
#include <stdlib.h>

const char *cli_which(struct cli *cli, const char *command)
{
    const char *path = fs_which(command, arena_take(cli->arena, fs_which_size(command)));

    return path ? fs_absolute(cli->arena, path) : NULL;
}

const char *cli_real_path(struct cli *cli, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? text_copy(cli->arena, real) : path;
}

const char *self_path(struct cli *cli)
{
    return fs_readlink(cli->arena, "/proc/self/exe");
}

const char *self_library(struct cli *cli, const char *name)
{
    const char *self = self_path(cli);

    if (!self)
        return NULL;

    const char *dir = path_dir(cli->arena, self), *beside = path_join(cli->arena, dir, name);
    const char *installed = text_format(cli->arena, "%s/" LIBDIR_FROM_BINDIR "/%s", dir, name);

    if (fs_exists(cli->arena, beside))
        return beside;
    return fs_exists(cli->arena, installed) ? cli_real_path(cli, installed) : NULL;
}

const char *self_shim(struct cli *cli)
{
    const char *shim = self_library(cli, SHIM_LIBRARY);

    if (!shim)
        output_error(cli,
                     SHIM_LIBRARY " is neither beside this command nor in its library directory");
    return shim;
}

const char *self_command_word(struct cli *cli)
{
    if (!cli->command_word) {
        const char *self = self_path(cli), *found = cli_which(cli, "cudashim");
        bool on_path = !self || (found && fs_same(cli->arena, found, self));

        const char *word = on_path ? "cudashim" : text_quote(cli->arena, self);
        const char *python = cli->named_python ? text_quote(cli->arena, cli->named_python) : NULL;

        if (python && self && text_ends(self, "-packages/cudashim/cudashim"))
            word = text_format(cli->arena, "%s -m cudashim", python);
        else if (python)
            word = text_format(cli->arena, "%s --python %s", word, python);
        /* uvx puts the command on the PATH only while it runs. */
        else if (self && list_matches(places_tool, self))
            word = "uvx cudashim";
        cli->command_word = word;
    }
    return cli->command_word;
}
