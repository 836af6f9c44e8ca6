#include "cmd/cmd.h"

enum {
    LABEL_WIDTH = 10
};

static void list(struct cli *cli, const struct vec *wheels, const char *label)
{
    struct vec dirs = {0};

    vec_each(const struct stored_wheel, wheel, wheels)
        vec_push(cli->arena, &dirs, wheel->dir);
    if (cli->options & OPTION_JSON) {
        output_json(cli, json_pack("{s:o}", "removed", output_strings(cli, &dirs)));
        return;
    }
    vec_each(const char, dir, &dirs)
        output_line(cli, COLOUR_GREEN, LABEL_WIDTH, label, dir);
    if (!dirs.n)
        puts("Nothing to do.");
}

static bool confirm(struct cli *cli, const struct vec *wheels)
{
    (void)fputs("Other programs and environments may be using these:\n", stderr);
    vec_each(const struct stored_wheel, wheel, wheels)
        (void)fprintf(stderr, "  %s\n", text_printable(cli->arena, wheel->dir));
    return output_ask_consent(cli);
}

int fix_remove(struct cli *cli, const struct store *store)
{
    struct vec wheels = wheels_list(cli, store->files);

    if (cli->options & OPTION_DRY_RUN) {
        list(cli, &wheels, "would remove ");
        return EXIT_FINE;
    }
    if (wheels.n && store->shared && !cli->store && !confirm(cli, &wheels))
        return EXIT_BROKEN;
    vec_each(const struct stored_wheel, wheel, &wheels) {
        const char *elsewhere = fs_readlink(cli->arena, wheel->dir);

        if (elsewhere)
            output_error(cli, "the files of %s stay; to remove them, name their store with --store",
                         text_printable(cli->arena, elsewhere));
    }
    if (!wheels_remove(cli, store, store->files, &wheels))
        return EXIT_BROKEN;
    list(cli, &wheels, "removed");
    if (!store->shared && !cli->store && !wheels.n &&
        wheels_list(cli, environment_store(cli->machine)).n)
        output_error(cli, "the shared store has wheels, which fix --remove --shared removes");
    return EXIT_FINE;
}
