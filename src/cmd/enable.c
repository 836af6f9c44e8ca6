#include <errno.h>
#include <unistd.h>

#include "store/store.h"

enum {
    LABEL_WIDTH = 10
};

static int enable(struct cli *cli)
{
    const char *path = pth_path(cli);

    if (!path) {
        output_error(cli, "there is no Python environment here; activate one, or use cudashim run");
        return EXIT_BROKEN;
    }
    if (!pth_write(cli, path))
        return EXIT_BROKEN;
    output_line(cli, COLOUR_GREEN, LABEL_WIDTH, "enabled", path);
    return EXIT_FINE;
}

static int disable(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec paths = pth_existing(cli, &process);
    const char *own = pth_path(cli);
    int status = EXIT_FINE;

    vec_each(const char, path, &paths) {
        if (!own || !fs_same(cli->arena, path, own)) {
            output_error(cli, "%s belongs to another environment, and stays",
                         text_printable(cli->arena, path));
        } else if (unlink(path) == 0) {
            output_line(cli, COLOUR_GREEN, LABEL_WIDTH, "removed", path);
        } else {
            output_failure(cli, path, errno);
            status = EXIT_BROKEN;
        }
    }
    if (!paths.n)
        puts("Nothing to do.");
    return status;
}

const struct command command_enable = {
    .name = "enable",
    .usage = "",
    .summary = "Give every Python of the environment the shim, without LD_PRELOAD",
    .help = "Writes one file, cudashim.pth, among the environment's packages.\n\n"
            "Example:\n"
            "  cudashim enable && python app.py\n",
    .run = enable,
};

const struct command command_disable = {
    .name = "disable",
    .usage = "",
    .summary = "Undo enable",
    .help = "Removes the environment's cudashim.pth.\n\n"
            "Example:\n"
            "  cudashim disable\n",
    .run = disable,
};
