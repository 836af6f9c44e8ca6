#include "store/store.h"

enum {
    LABEL_WIDTH = 10
};

static int enable(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    const char *site = pth_site(cli, &process);

    if (!site) {
        output_error(cli, "there is no Python environment here; activate one, or use cudashim run");
        return EXIT_BROKEN;
    }
    entry_share_if_root();
    if (!pth_write(cli, site))
        return EXIT_BROKEN;
    output_line(cli, COLOUR_GREEN, LABEL_WIDTH, "enabled", pth_path(cli, site));
    return EXIT_FINE;
}

static int disable(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec files = pth_existing(cli, &process);
    const char *site = pth_site(cli, &process);
    int status = EXIT_FINE;

    vec_each(const struct pth, pth, &files) {
        if (!site || !fs_same(cli->arena, pth->path, pth_path(cli, site)))
            output_error(cli, "%s belongs to another environment, and stays",
                         text_printable(cli->arena, pth->path));
        else if (pth_remove(cli, pth))
            output_line(cli, COLOUR_GREEN, LABEL_WIDTH, "removed", pth->path);
        else
            status = EXIT_BROKEN;
    }
    if (!files.n)
        puts("Nothing to do.");
    return status;
}

const struct command command_enable = {
    .name = "enable",
    .usage = "",
    .summary = "Give every Python of the environment the shim, without LD_PRELOAD",
    .help = "Writes cudashim.pth and a copy of the shim among the environment's packages.\n\n"
            "Example:\n"
            "  cudashim enable && python app.py\n",
    .run = enable,
};

const struct command command_disable = {
    .name = "disable",
    .usage = "",
    .summary = "Undo enable",
    .help =
        "Removes the environment's cudashim.pth and its copy of the shim. Fetched wheels stay.\n\n"
        "Example:\n"
        "  cudashim disable\n",
    .run = disable,
};
