#include "diagnose/diagnose.h"

static int check(struct cli *cli)
{
    /* A substitute fails the strict check, so it needs advice. */
    cli->wants_real_copies = cli->options & OPTION_STRICT;

    const struct examination *examination = examination_run(cli);

    if (!examination)
        return EXIT_USAGE;
    output_rule_errors(cli);
    if (cli->options & OPTION_JSON)
        output_json(cli, print_json(cli, examination));
    else
        print_text(cli, examination);
    return examination_exit_status(cli, examination);
}

const struct command command_check = {
    .name = "check",
    .usage = "[--all] [--strict] [--driver VERSION] [--gpu LIST] [--json] [PATH...]",
    .summary = "Say which packages work, what is wrong with the others, and how to fix it",
    .help =
        "A PATH is an executable, a shared object, a script, a directory, a command or a soname.\n"
        "Without one, checks the Python or conda environment and the driver. Runs none of it.\n\n"
        "  --all             show every finding, with its paths and the files affected\n"
        "  --strict          also fail on a warning, a substitute, or a shim not in effect\n"
        "  --driver VERSION  judge as if that driver were present\n"
        "  --gpu LIST        judge as if those GPUs were, such as 8.6,9.0; each must be served\n"
        "  --json            report for programs\n\n"
        "Examples:\n"
        "  cudashim check\n"
        "  cudashim check --driver 535 .venv ./llama-server\n",
    .options = OPTION_ALL | OPTION_STRICT | OPTION_DRIVER | OPTION_GPU | OPTION_JSON,
    .most = -1,
    .run = check,
};
