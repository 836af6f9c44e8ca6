/* What all subcommands share: options, output, and the environment that they are about. */
#pragma once

#include <jansson.h>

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
    OPTION_MINIMAL = 1 << 11,
    OPTION_SHARED = 1 << 12,
    OPTION_LOCK = 1 << 13,
    OPTION_GPU = 1 << 14,
};

struct cli {
    struct arena *arena; /* lasts until the command ends */
    /* Has an arena of its own, as do the plans made with it: see context_forget. */
    struct machine *machine;
    unsigned options;
    const char *caller, *store, *driver, *gpu, *lock; /* --for, --store and so on */
    const char *named_python;                         /* --python */
    bool wants_real_copies; /* advise fetching a library even if a substitute serves */
    struct vec
        fetched;      /* the requirements that this run has installed, so are no advice any more */
    char **arguments; /* what follows the options, up to a NULL */

    /* Private to the files of cli/ and store/. */
    struct map processes, launched, enabled;
    struct vec hidden;
    const char *python, *command_word;
    bool python_known, hardware_known;
    struct vec gpus; /* struct gpu, from --gpu or nvidia-smi */
    const char *reported_driver;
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

/* output.c: Writing for people and for programs. Names from outside stay text in both. */

enum colour {
    COLOUR_PLAIN = 0,
    COLOUR_BOLD = 1,
    COLOUR_DIM = 2,
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
    COLOUR_CYAN = 36,
};

/* Prints `label`, coloured on a terminal and padded to `width`, then `text` and a newline. */
void output_line(struct cli *cli, enum colour colour, int width, const char *label,
                 const char *text);

/* To standard error. The arguments must be printable already. */
void output_error(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "cudashim: SUBJECT: strerror(error)" */
void output_failure(struct cli *cli, const char *subject, int error);

/* Prints the mistakes in the rules to standard error. */
void output_rule_errors(struct cli *cli);

/* On a terminal, once a scan has taken long: a line that the next call replaces. NULL clears it. */
void output_progress(struct cli *cli, const char *text);

/* A JSON string, with bytes that are not UTF-8 written as \xNN; null for NULL or "". */
json_t *output_string(struct cli *cli, const char *text);
json_t *output_strings(struct cli *cli, const struct vec *texts);

/* Prints the document and releases it. */
void output_json(struct cli *cli, json_t *document);

/*
 * Asks on the terminal whether to go ahead, unless --yes says so. If not, says that nothing is
 * done.
 */
bool output_ask_consent(struct cli *cli);

/* child.c: Runs another program, and waits for it. It dies if this command does. */

struct child {
    struct vec words;     /* the first is a path */
    struct vec variables; /* NAME=VALUE to set, or NAME to unset */
    const char *dir;      /* its working directory, or NULL for this one */
    int captured;         /* the descriptor whose output is wanted */
    bool shown;           /* all of its output goes to standard error too; else to nobody */
    int seconds;          /* after which it is killed, or 0 */
};

struct child_result {
    bool succeeded;
    bool interrupted; /* by the user. If its output is not shown, this command ends instead */
    const char *text;
};

struct child_result child_run(struct cli *cli, const struct child *child);

/* self.c: Where programs are, this command and its libraries among them. */

/* Where execvp would find `command`, as an absolute path; or NULL. */
const char *cli_which(struct cli *cli, const char *command);

/* The path without links, or as it is if it does not exist. */
const char *cli_real_path(struct cli *cli, const char *path);

/* The absolute paths of this command, and of a library that goes with it; NULL if not found. */
const char *self_path(struct cli *cli);
const char *self_library(struct cli *cli, const char *name);

/* The same for the shim; NULL, after saying so, if it is not there. */
const char *self_shim(struct cli *cli);

/* The shell word that starts this command. */
const char *self_command_word(struct cli *cli);

#define SHIM_LIBRARY "libcudashim.so"

/* interpreter.c: Which Python the command is about. */

/* The interpreter of the Python environment that the command is about, or NULL. */
const char *interpreter_chosen(struct cli *cli);

/* The same as far as files describe it. Its `interpreter` is NULL if there is none. */
struct python interpreter_described(struct cli *cli);

/* Makes that another one. */
void interpreter_choose(struct cli *cli, const char *interpreter);

/* The interpreter that would import the file at `path`, or NULL. */
const char *interpreter_for_file(struct cli *cli, const char *path);

/*
 * context.c: Processes and requests as the command imagines them, from files and its own
 * environment.
 */

/* A process of `program` (may be NULL) that has loaded only what LD_PRELOAD names. */
struct process context_process(struct cli *cli, const char *program);

/* Makes a list of struct object part of the process. */
void context_add_objects(struct cli *cli, struct process *process, const struct vec *files);

/* Makes what a plan loads, or would load of it, part of the process. */
void context_add_loaded(struct cli *cli, struct process *process, const struct plan *plan);

/* For starting an executable, or loading a shared object by its path. */
struct request context_load(const struct process *process, const struct object *file);

/* For dlopen(name) from `caller`, which may be NULL. */
struct request context_open(struct cli *cli, const struct process *process, const char *name,
                            struct object *caller);

/* The plan for dlopen(name) in the Python environment. */
const struct plan *context_plan(struct cli *cli, const char *name, enum strictness strictness);

/* Gives the machine the driver and the GPUs that the user or nvidia-smi has named. */
void context_assume_hardware(struct cli *cli);

/* Makes the machine find nothing at `path`, from now on. */
void context_hide(struct cli *cli, const char *path);

/* Releases all that the machine has read, except of packages, and all plans and processes. */
void context_forget(struct cli *cli);

/* Notes that a script starts `program` with these directories before LD_LIBRARY_PATH's. */
void context_launch(struct cli *cli, const char *program, const char *library_path);

/* toolchain.c: What the link editor, as opposed to the loader, would find. */

/* Whether a compiler's -l would find the file `name` without being told where. */
bool toolchain_finds(struct cli *cli, const char *name);

/* The name that -l looks for to link the driver. */
const char *toolchain_driver_name(struct cli *cli);

/* The path of the toolkit's stub of the driver, or NULL. */
const char *toolchain_driver_stub(struct cli *cli);
