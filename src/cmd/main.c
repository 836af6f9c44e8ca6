#include <getopt.h>
#include <stdio.h>

#include "cli/cli.h"
#include "exec/exec.h"

static const struct command *const commands[] = {
    &command_check,   &command_fix,  &command_run,  &command_enable, &command_disable,
    &command_explain, &command_list, &command_link, &command_config,
};

static const struct option options[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {"strict", no_argument, NULL, OPTION_STRICT},
    {"all", no_argument, NULL, OPTION_ALL},
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
    {"remove", no_argument, NULL, OPTION_REMOVE},
    {"for", required_argument, NULL, OPTION_FOR},
    {"yes", no_argument, NULL, OPTION_YES},
    {"store", required_argument, NULL, OPTION_STORE},
    {"driver", required_argument, NULL, OPTION_DRIVER},
    {"gpu", required_argument, NULL, OPTION_GPU},
    {"minimal", no_argument, NULL, OPTION_MINIMAL},
    {"shared", no_argument, NULL, OPTION_SHARED},
    {"lock", required_argument, NULL, OPTION_LOCK},
    {"help", no_argument, NULL, 'h'},
    {0},
};

struct invocation {
    struct cli cli;
    int argc;
    char **argv;
    int status;
};

static void print_overview(FILE *to)
{
    (void)fputs("Usage: cudashim [--python INTERPRETER] COMMAND [ARGUMENT...]\n\n"
                "Finds out why CUDA libraries do not load, and supplies them safely.\n\n",
                to);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        (void)fprintf(to, "  %-9s%s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\nExamples:\n"
                "  cudashim check                     what is wrong here, and whose fault it is\n"
                "  cudashim fix                       fetch what is missing; then python app.py\n"
                "  cudashim run -- python app.py      run with missing libraries supplied\n"
                "  cudashim explain libcublas.so.11   why a copy is taken or passed over\n\n"
                "See cudashim COMMAND --help, or man cudashim. --version prints the version.\n"
                "Exit status: 0 fine or rescued, 1 something stays broken, 2 usage.\n",
                to);
}

static int misuse(struct cli *cli, const struct command *command, const char *what)
{
    output_error(cli, "%s\nUsage: cudashim %s %s", text_printable(cli->arena, what), command->name,
                 command->usage);
    return EXIT_USAGE;
}

static int run_command(struct cli *cli, const struct command *command, int argc, char **argv)
{
    int option;

    opterr = 0;
    while ((option = getopt_long(argc, argv, command->passes_on ? "+:h" : ":hy", options, NULL)) !=
           -1) {
        if (option == 'h') {
            printf("Usage: cudashim %s %s\n\n%s.\n\n%s", command->name, command->usage,
                   command->summary, command->help);
            return EXIT_FINE;
        }
        option = option == 'y' ? OPTION_YES : option;
        if (option == ':')
            return misuse(cli, command,
                          text_format(cli->arena, "%s needs a value", argv[optind - 1]));
        if (option == '?' || !(command->options & (unsigned)option))
            return misuse(cli, command,
                          option == '?' && optopt > ' ' && optopt <= '~'
                              ? text_format(cli->arena, "unknown option -%c", optopt)
                              : text_format(cli->arena, "unknown option %s", argv[optind - 1]));
        cli->options |= (unsigned)option;
        cli->caller = option == OPTION_FOR ? optarg : cli->caller;
        cli->store = option == OPTION_STORE ? optarg : cli->store;
        cli->driver = option == OPTION_DRIVER ? optarg : cli->driver;
        cli->gpu = option == OPTION_GPU ? optarg : cli->gpu;
        cli->lock = option == OPTION_LOCK ? optarg : cli->lock;
    }
    if (argc - optind < command->fewest)
        return misuse(cli, command, "an argument is missing");
    if (command->most >= 0 && argc - optind > command->most)
        return misuse(
            cli, command,
            text_format(cli->arena, "unexpected argument %s", argv[optind + command->most]));
    cli->arguments = argv + optind;
    return command->run(cli);
}

static int dispatch(struct cli *cli, int argc, char **argv)
{
    if (argc > 2 && streq(argv[1], "--python")) {
        cli->named_python = cli_which(cli, argv[2]);
        if (!cli->named_python || !fs_exists(cli->arena, cli->named_python)) {
            output_error(cli, "--python: there is no %s", text_quote(cli->arena, argv[2]));
            return EXIT_USAGE;
        }
        return dispatch(cli, argc - 2, argv + 2);
    }
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (streq(argv[1], "--help") || streq(argv[1], "-h") || streq(argv[1], "help")) {
        print_overview(stdout);
        return EXIT_FINE;
    }
    if (streq(argv[1], "--version")) {
        puts("cudashim " CUDASHIM_VERSION);
        return EXIT_FINE;
    }
    if (argc > 2 && streq(argv[1], EXEC_PLAN_OPTION)) {
        cli->arguments = argv + 2;
        return run_plan(cli);
    }
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (streq(argv[1], commands[i]->name))
            return run_command(cli, commands[i], argc - 1, argv + 1);
    output_error(cli, "unknown command %s; see cudashim --help", text_quote(cli->arena, argv[1]));
    return EXIT_USAGE;
}

static void invoke(void *context)
{
    struct invocation *invocation = context;
    struct cli *cli = &invocation->cli;

    machine_init(cli->machine, arena_make(cli->arena, struct arena, .parent = cli->arena),
                 packages_new(cli->arena));
    invocation->status = dispatch(&invocation->cli, invocation->argc, invocation->argv);
}

static void report_failure(void *context)
{
    struct invocation *invocation = context;
    const char *subject = invocation->cli.arena->subject;

    output_failure(&invocation->cli, subject ? subject : "cannot go on",
                   invocation->cli.arena->error);
}

int main(int argc, char **argv)
{
    /* Static, and never freed: exit unmaps faster. */
    static struct arena arena;
    struct machine machine;
    struct invocation invocation = {{.arena = &arena, .machine = &machine}, argc, argv, 0};

    if (!arena_run(&arena, invoke, &invocation)) {
        arena_run(&arena, report_failure, &invocation);
        return EXIT_BROKEN;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("cudashim: standard output");
        return EXIT_BROKEN;
    }
    return invocation.status;
}
