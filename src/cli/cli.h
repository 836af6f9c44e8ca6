/* What the subcommands share. */
#pragma once

#include "plan/plan.h"

enum {
    EXIT_FINE = 0,
    EXIT_BROKEN = 1,
    EXIT_USAGE = 2,
};

enum option_flag {
    OPTION_JSON = 1 << 0,
    OPTION_STRICT = 1 << 1,
    OPTION_ALL = 1 << 2,
    OPTION_DRY_RUN = 1 << 3,
    OPTION_REMOVE = 1 << 4,
    OPTION_FOR = 1 << 5,
    OPTION_YES = 1 << 8, /* past the values of the letters */
    OPTION_STORE = 1 << 9,
    OPTION_DRIVER = 1 << 10,
};

struct cli {
    struct arena *arena; /* lasts until the command ends */
    /* Has an arena of its own, as do the plans made with it: see context_forget. */
    struct machine *machine;
    unsigned options;
    const char *caller, *store, *driver; /* --for, --store, --driver */
    char **arguments;                    /* what follows the options, up to a NULL */

    /* context.c's. */
    struct map processes, launched, enabled;
    struct vec hidden;
    const char *python, *command_word;
    bool python_known;
};

struct command {
    const char *name;
    const char *usage;   /* what follows the name */
    const char *summary; /* one line */
    const char *help;    /* options and examples */
    unsigned options;
    int fewest, most; /* arguments; `most` is -1 for any number */
    bool passes_on;   /* options end at the first argument */
    int (*run)(struct cli *cli);
};

extern const struct command command_check, command_fix, command_enable, command_disable,
    command_run, command_explain, command_list, command_link, command_config;

/* What `run` does for each exec that it sees. See exec/exec.h for the arguments and the output. */
int run_plan(struct cli *cli);
