#include "cmd/cmd.h"

#include <signal.h>

enum {
    MOST_ROUNDS = 8, /* what is fetched may need more */
    EXIT_INTERRUPTED = 128 + SIGINT,
};

/* Whether a program that runs from `path` would look into the environment's store. */
static bool is_in_environment(const struct fixer *f, const char *path)
{
    struct cli *cli = f->cli;
    struct python python = interpreter_described(cli);
    const char *absolute = fs_tidy(cli->arena, fs_absolute(cli->arena, path));
    const char *inside = path_join(cli->arena, absolute, "x");
    bool is_conda = fs_exists(cli->arena, path_join(cli->arena, python.prefix, "conda-meta"));

    /* A name may be meant for any program, unless an environment is in use. */
    if (vec_has(&f->examination->files.sonames, path))
        return python.settings || is_conda;
    return vec_has(&f->examination->files.scripts, path) ||
           environment_site_of(cli->arena, inside) ||
           path_below(f->site, path_dir(cli->arena, inside)) ||
           (is_conda && path_below(absolute, python.prefix)) ||
           editable_owner(cli->machine->packages, inside);
}

static void choose_site(struct fixer *f)
{
    struct cli *cli = f->cli;
    struct process process = context_process(cli, interpreter_chosen(cli));

    f->site = pth_site(cli, &process);
    f->enabled = pth_is_enabled(cli, &process);
}

/* Returns false after saying that there is none. */
static bool choose_store(struct fixer *f, bool shared)
{
    struct cli *cli = f->cli;
    struct store *store = &f->store;

    store->shared = shared;
    store->searched = shared ? text_copy(cli->arena, environment_store(cli->machine))
                             : path_join(cli->arena, f->site, ENVIRONMENT_STORE);
    store->files =
        cli->store ? cli_real_path(cli, fs_absolute(cli->arena, cli->store)) : store->searched;
    if (!store->files || (cli->store && !*cli->store)) {
        output_error(cli,
                     "there is no directory for the store; set HOME, or name one with --store");
        return false;
    }

    struct vec wheels = wheels_list(cli, store->searched);

    vec_each(const struct stored_wheel, wheel, &wheels)
        vec_push(cli->arena, &store->judged, path_base(wheel->dir));
    return true;
}

/* Returns false after saying what is wrong. */
static bool choose_target(struct fixer *f)
{
    struct cli *cli = f->cli;
    const char *importer = f->examination->findings.interpreter;

    /* Modules may belong to another environment than the command's own. */
    if (*cli->arguments && importer && !f->examination->files.scripts.n)
        interpreter_choose(cli, importer);
    if (!*cli->arguments || importer || f->examination->files.scripts.n)
        choose_site(f);

    bool shared = !f->site || !pth_may_write(cli, f->site) || (cli->options & OPTION_SHARED);

    for (char **path = cli->arguments; *path && !shared; path++)
        shared = !is_in_environment(f, *path);
    return choose_store(f, shared);
}

static bool examine(struct fixer *f)
{
    struct cli *cli = f->cli;

    context_forget(cli);
    cli->machine->packages = packages_new(cli->arena);
    return (f->examination = examination_run(cli));
}

static bool wants(const struct fixer *f, enum remedy_kind kind)
{
    vec_each(const struct remedy, remedy, &f->examination->findings.remedies)
        if (remedy->kind == kind)
            return true;
    return false;
}

/* Returns false if the user has interrupted it. */
static bool install(struct fixer *f, const struct vec *wheels)
{
    struct cli *cli = f->cli;
    bool any_installed = false;

    vec_each(struct wheel, wheel, wheels) {
        wheels_install(cli, &f->store, wheel);
        if (wheel->status == WHEEL_INTERRUPTED)
            return false;
        if (wheel->status == WHEEL_INSTALLED)
            vec_push(cli->arena, &cli->fetched, wheel->requirement);
        else if (wheel->optional)
            output_error(cli, "note: what stands in for %s stays", wheel->soname);
        f->failed |= wheel->status == WHEEL_FAILED && !wheel->optional;
        any_installed |= wheel->status == WHEEL_INSTALLED;
    }
    if (f->follows_lock && !f->store.shared && !f->failed)
        f->failed = !fix_remove_unlocked(f);
    if (f->enables && (!f->failed || any_installed))
        f->failed |= !(f->enabled = pth_write(cli, f->site));
    return true;
}

/* Returns the status to exit with at once, or EXIT_FINE. */
static int fetch_in_rounds(struct fixer *f)
{
    struct cli *cli = f->cli;

    for (int round = 0; round < MOST_ROUNDS && !f->failed; round++) {
        struct vec wheels = fix_next_wheels(f);

        /* Enabling again brings the environment's shim up to date. */
        f->enables = !round && f->site && pth_may_write(cli, f->site) &&
                     (wheels.n || (cli->options & OPTION_YES) || wants(f, REMEDY_ENABLE));
        /* Where all is well, nobody is to be asked for anything. */
        if (!wheels.n && !f->enables)
            break;
        if (wheels.n || !f->enabled || wants(f, REMEDY_ENABLE))
            fix_show(f, &wheels);
        if (cli->options & OPTION_DRY_RUN)
            break;
        if (!output_ask_consent(cli)) {
            if (cli->options & OPTION_JSON)
                fix_report(f);
            return EXIT_BROKEN;
        }
        if (!install(f, &wheels)) {
            output_error(cli, "interrupted; run this again to finish");
            return EXIT_INTERRUPTED;
        }
        if (!examine(f))
            return EXIT_USAGE;
    }
    return EXIT_FINE;
}

/* Whether plain Python gets what was supplied. If not, says why. */
static bool works(const struct fixer *f)
{
    struct cli *cli = f->cli;

    if (f->enabled)
        return fix_try(f);
    if (!f->site || pth_may_write(cli, f->site) ||
        !f->examination->findings.counts[SEVERITY_RESCUED])
        return true;
    output_error(cli, "%s cannot be written to, so its Python has the shim only under cudashim run",
                 text_printable(cli->arena, f->site));
    return false;
}

/* A lock from a dry run cannot name exact releases yet. */
static bool has_ranges(const struct fixer *f)
{
    vec_each(const struct wheel, wheel, &f->locked) {
        const char *pin = specifiers_pin(f->cli->arena, wheel->requirement);

        if (!pin || text_ends(pin, "*"))
            return true;
    }
    return false;
}

static int repair(struct fixer *f)
{
    struct cli *cli = f->cli;
    bool real = !(cli->options & OPTION_DRY_RUN);
    mode_t own_mask = umask(0);

    umask(own_mask);
    f->follows_lock = cli->lock && fs_exists(cli->arena, cli->lock);
    cli->wants_real_copies = !(cli->options & OPTION_MINIMAL);
    if ((f->follows_lock && !lockfile_read(cli, cli->lock, &f->locked)) || !examine(f) ||
        !choose_target(f))
        return EXIT_USAGE;
    output_rule_errors(cli);
    entry_share_if_root();

    int status = fetch_in_rounds(f);

    if (status != EXIT_FINE)
        return status;
    if (real && f->follows_lock && !f->failed && wants(f, REMEDY_FETCH))
        output_error(cli, "%s lacks a wheel that is needed; delete it to have it written anew",
                     text_printable(cli->arena, cli->lock));
    f->failed |= real && !works(f);
    umask(own_mask);
    if (cli->lock && !f->failed && (!f->follows_lock || (real && has_ranges(f)))) {
        struct vec wheels = fix_wheels_to_lock(f);

        f->failed = !lockfile_write(cli, cli->lock, &wheels);
    }
    fix_report(f);
    if (f->failed && examination_exit_status(cli, f->examination) == EXIT_FINE)
        output_error(cli, "the repair did not succeed; see above");
    return f->failed ? EXIT_BROKEN : examination_exit_status(cli, f->examination);
}

static int fix(struct cli *cli)
{
    struct fixer f = {cli};

    if (cli->lock && !*cli->lock) {
        output_error(cli, "--lock needs the name of a file");
        return EXIT_USAGE;
    }
    /* Poetry keeps a project's environment elsewhere, and only it knows where. */
    if (!*cli->arguments && !cli->named_python && fs_exists(cli->arena, "poetry.lock") &&
        !interpreter_described(cli).settings && !environment_dir("CONDA_PREFIX"))
        output_error(cli, "note: this is not the environment of the Poetry project here; for that, "
                          "use poetry run cudashim fix");
    if (!(cli->options & OPTION_REMOVE))
        return repair(&f);
    if (*cli->arguments) {
        output_error(cli, "--remove takes no path; name another store with --store");
        return EXIT_USAGE;
    }
    choose_site(&f);
    return choose_store(&f, !f.site || (cli->options & OPTION_SHARED)) ? fix_remove(cli, &f.store)
                                                                       : EXIT_USAGE;
}

const struct command command_fix = {
    .name = "fix",
    .usage = "[OPTION...] [PATH | SONAME]...",
    .summary = "Fetch the libraries that are missing, and enable the Python environment",
    .help = "Installs NVIDIA's wheels aside, with the environment's own pip or uv, and changes no\n"
            "installed package. Then loads each library in plain Python, and checks again.\n\n"
            "  -y, --yes    do not ask; needed without a terminal\n"
            "  --dry-run    only say what would be done\n"
            "  --minimal    fetch nothing that a substitute covers\n"
            "  --lock FILE  install just the releases in FILE; if there is none, write it\n"
            "  --shared     use the store that all programs search, not the environment's\n"
            "  --store DIR  keep the files there, with links in the usual store\n"
            "  --driver V   choose releases as if that driver were present\n"
            "  --gpu LIST   and those GPUs, such as 8.6,9.0\n"
            "  --for FILE   fetch a soname as FILE would need it\n"
            "  --remove     remove what earlier runs put into the store\n"
            "  --json       report for programs\n\n"
            "Examples:\n"
            "  cudashim fix\n"
            "  cudashim fix --yes --lock cuda.lock app.py\n"
            "  cudashim fix --yes ./llama-server\n",
    .options = OPTION_YES | OPTION_DRY_RUN | OPTION_STORE | OPTION_REMOVE | OPTION_JSON |
               OPTION_DRIVER | OPTION_FOR | OPTION_MINIMAL | OPTION_SHARED | OPTION_LOCK |
               OPTION_GPU,
    .most = -1,
    .run = fix,
};
