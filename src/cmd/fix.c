#include <signal.h>
#include <unistd.h>

#include "diagnose/diagnose.h"
#include "store/store.h"

enum {
    LABEL_WIDTH = 10,
    MOST_ROUNDS = 8, /* what is fetched may need more */
    EXIT_INTERRUPTED = 128 + SIGINT,
};

#define LICENCE "https://docs.nvidia.com/cuda/eula/"

enum wheel_status {
    WHEEL_PLANNED,
    WHEEL_INSTALLED,
    WHEEL_FAILED,
};

struct wheel {
    const char *requirement, *soname;
    enum wheel_status status;
};

struct fixer {
    struct cli *cli;
    const char *store;
    const struct examination *examination;
    struct vec wheels; /* struct wheel, of every round */
    const char *pth;   /* the file to write, or NULL */
    bool enabled, failed;
};

/* The download's size as text, or NULL. */
static const char *megabytes(struct cli *cli, const struct wheel *wheel)
{
    const char *key =
        text_format(cli->arena, "%s=", catalog_package(cli->arena, wheel->requirement));

    list_each(item, table_sizes)
        if (text_after(item, key))
            return text_after(item, key);
    return NULL;
}

/* The wheels that the examination asks for, and that no earlier round has tried. */
static struct vec new_wheels(struct fixer *f)
{
    struct vec wheels = {0};

    vec_each(const struct remedy, remedy, &f->examination->findings.remedies) {
        bool wanted = remedy->kind == REMEDY_FETCH;

        vec_each(const struct wheel, earlier, &f->wheels)
            wanted = wanted && !streq(earlier->requirement, remedy->requirement);
        if (!wanted)
            continue;
        vec_push(f->cli->arena, &wheels,
                 arena_make(f->cli->arena, struct wheel, remedy->requirement, remedy->soname));
        vec_push(f->cli->arena, &f->wheels, wheels.at[wheels.n - 1]);
    }
    return wheels;
}

static bool wants_shim(const struct examination *examination)
{
    vec_each(const struct remedy, remedy, &examination->findings.remedies)
        if (remedy->kind == REMEDY_ENABLE)
            return true;
    return false;
}

/* Modules may belong to another environment than the command's own. */
static void choose_pth(struct fixer *f)
{
    struct cli *cli = f->cli;
    const struct findings *findings = &f->examination->findings;

    if (*cli->arguments && !findings->interpreter)
        return;
    if (*cli->arguments)
        interpreter_choose(cli, findings->interpreter);

    struct process process = context_process(cli, interpreter_chosen(cli));

    f->enabled = pth_is_enabled(cli, &process);
    f->pth = f->enabled ? NULL : pth_path(cli);
}

/* With --json, standard output is for the report alone. */
static FILE *dialogue(const struct cli *cli)
{
    return cli->options & OPTION_JSON ? stderr : stdout;
}

static void show(struct fixer *f, const struct vec *wheels)
{
    struct cli *cli = f->cli;
    FILE *to = dialogue(cli);

    if (wheels->n)
        (void)fprintf(to, "To fetch into %s:\n", text_printable(cli->arena, f->store));
    vec_each(const struct wheel, wheel, wheels) {
        const char *size = megabytes(cli, wheel);

        (void)fprintf(to, "  %-40s %-18s for %s\n", wheel->requirement,
                      size ? text_format(cli->arena, "about %s MB", size) : "size unknown",
                      wheel->soname);
    }
    if (wheels->n)
        (void)fputs("These are NVIDIA's, under its licence: " LICENCE "\n"
                    "No installed package is changed.\n",
                    to);
    if (f->pth)
        (void)fprintf(to, "To write, so that this environment's Python has the shim:\n  %s\n",
                      text_printable(cli->arena, f->pth));
    if (wheels->n || f->pth)
        (void)fputc('\n', to);
    (void)fflush(to);
}

static bool has_consent(struct cli *cli)
{
    char answer[16];

    if (cli->options & OPTION_YES)
        return true;
    if (!isatty(STDIN_FILENO)) {
        output_error(cli, "nothing was changed, as there is no terminal to ask on; add --yes");
        return false;
    }
    (void)fputs("Go ahead? [y/N] ", stderr);

    const char *word = fgets(answer, sizeof(answer), stdin) ? answer : "";

    word = text_lower(cli->arena, text_trim(cli->arena, word, strcspn(word, "\r\n")));
    if (!streq(word, "y") && !streq(word, "yes"))
        output_error(cli, "nothing more was changed");
    return streq(word, "y") || streq(word, "yes");
}

/* Returns false if the user has interrupted it. */
static bool install(struct fixer *f, const struct vec *wheels)
{
    struct cli *cli = f->cli;
    struct vec installer = wheels->n ? pip_find(cli) : (struct vec){0};

    if (wheels->n && !installer.n)
        output_error(cli, "there is neither pip nor uv to fetch with; install one, for example "
                          "with python3 -m ensurepip, and run this again");
    vec_each(struct wheel, wheel, wheels) {
        enum pip_result result = installer.n ? wheels_install(cli, f->store, &installer,
                                                              wheel->requirement, wheel->soname)
                                             : PIP_FAILED;

        if (result == PIP_INTERRUPTED)
            return false;
        wheel->status = result == PIP_INSTALLED ? WHEEL_INSTALLED : WHEEL_FAILED;
        f->failed |= result != PIP_INSTALLED;
    }
    return true;
}

static bool any_installed(const struct fixer *f)
{
    vec_each(const struct wheel, wheel, &f->wheels)
        if (wheel->status == WHEEL_INSTALLED)
            return true;
    return false;
}

static void report(struct fixer *f)
{
    static const char *const words[] = {
        [WHEEL_PLANNED] = "planned", [WHEEL_INSTALLED] = "installed", [WHEEL_FAILED] = "failed"};
    struct cli *cli = f->cli;

    if (!(cli->options & OPTION_JSON)) {
        print_text(cli, f->examination);
        return;
    }

    json_t *document = print_json(cli, f->examination), *wheels = json_array();

    vec_each(const struct wheel, wheel, &f->wheels) {
        const char *size = megabytes(cli, wheel);

        json_array_append_new(
            wheels, json_pack("{s:s, s:o, s:o, s:o, s:s}", "requirement", wheel->requirement, "for",
                              output_string(cli, wheel->soname), "megabytes",
                              size ? json_loads(size, JSON_DECODE_ANY, NULL) : json_null(), "path",
                              output_string(cli, wheels_dir(cli, f->store, wheel->requirement)),
                              "status", words[wheel->status]));
    }
    json_object_set_new(document, "wheels", wheels);
    json_object_set_new(document, "enabled", json_boolean(f->enabled));
    output_json(cli, document);
}

static const struct examination *examine_again(struct cli *cli)
{
    context_forget(cli);
    cli->machine->packages = packages_new(cli->arena);
    return examination_run(cli);
}

static int repair(struct fixer *f)
{
    struct cli *cli = f->cli;

    if (!(f->examination = examination_run(cli)))
        return EXIT_USAGE;
    output_rule_errors(cli);
    choose_pth(f);
    for (int round = 0; round < MOST_ROUNDS && !f->failed; round++) {
        struct vec wheels = new_wheels(f);

        /* Where all is well, nobody is to be asked for anything. */
        if (!wheels.n && !(f->pth && ((cli->options & OPTION_YES) || wants_shim(f->examination))))
            break;
        show(f, &wheels);
        if (cli->options & OPTION_DRY_RUN)
            break;
        if (!has_consent(cli)) {
            if (cli->options & OPTION_JSON)
                report(f);
            return EXIT_BROKEN;
        }
        if (!install(f, &wheels)) {
            output_error(cli, "interrupted; run this again to finish");
            return EXIT_INTERRUPTED;
        }
        if (f->pth && (!f->failed || any_installed(f)))
            f->failed |= !(f->enabled = pth_write(cli, f->pth));
        f->pth = NULL;
        if (!(f->examination = examine_again(cli)))
            return EXIT_USAGE;
    }
    report(f);
    return f->failed ? EXIT_BROKEN : examination_exit_status(cli, f->examination);
}

static int empty_store(struct cli *cli, const char *store)
{
    struct vec dirs = wheels_list(cli, store);
    bool dry = cli->options & OPTION_DRY_RUN;

    if (*cli->arguments) {
        output_error(cli, "--remove takes no path; name another store with --store");
        return EXIT_USAGE;
    }
    if (!dry && !wheels_remove(cli, store))
        return EXIT_BROKEN;
    if (cli->options & OPTION_JSON) {
        output_json(cli, json_pack("{s:o}", "removed", output_strings(cli, &dirs)));
        return EXIT_FINE;
    }
    vec_each(const char, dir, &dirs)
        output_line(cli, COLOUR_GREEN, LABEL_WIDTH, dry ? "would remove " : "removed", dir);
    if (!dirs.n)
        puts("Nothing to do.");
    return EXIT_FINE;
}

static int fix(struct cli *cli)
{
    const char *store = cli->store ? cli_real_path(cli, fs_absolute(cli->arena, cli->store))
                                   : text_copy(cli->arena, environment_store(cli->machine));

    if (!store || (cli->store && !*cli->store)) {
        output_error(cli,
                     "there is no directory for the store; set HOME, or name one with --store");
        return EXIT_USAGE;
    }
    return cli->options & OPTION_REMOVE ? empty_store(cli, store)
                                        : repair(&(struct fixer){.cli = cli, .store = store});
}

const struct command command_fix = {
    .name = "fix",
    .usage = "[--yes | --remove] [--dry-run] [--json] [--store DIR] [PATH...]",
    .summary = "Fetch the libraries that are missing, and enable the Python environment",
    .help = "Installs NVIDIA's wheels aside, with the environment's own pip or uv, and changes no\n"
            "installed package. Then checks again, and exits as check would.\n\n"
            "  -y, --yes    do not ask; needed without a terminal\n"
            "  --dry-run    only say what would be done\n"
            "  --store DIR  keep the files there, with links in the usual store\n"
            "  --driver V   choose releases as if that driver were present\n"
            "  --for FILE   fetch a soname as FILE would need it\n"
            "  --remove     remove what earlier runs put into the store\n"
            "  --json       report for programs\n\n"
            "Examples:\n"
            "  cudashim fix\n"
            "  cudashim fix --yes ./llama-server\n",
    .options = OPTION_YES | OPTION_DRY_RUN | OPTION_STORE | OPTION_REMOVE | OPTION_JSON |
               OPTION_DRIVER | OPTION_FOR,
    .most = -1,
    .run = fix,
};
