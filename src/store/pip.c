#include "store/store.h"

#include <unistd.h>

#define PIP_INSTALL "install\0--no-compile\0--no-user\0--no-warn-conflicts\0"
/* Links would tie the store to uv's cache. */
#define UV_INSTALL "pip\0install\0--link-mode\0copy\0"

/* "-m pip" would run a pip.py in the working directory. */
#define RUN_PIP                                                                                    \
    "import sys; sys.path = [p for p in sys.path if p]; import runpy; runpy.run_module('pip', "    \
    "run_name='__main__', alter_sys=True)"

/* Settings that are about the environment, which is not being changed. */
#define SETTINGS                                                                                   \
    "PIP_CONSTRAINT=/dev/null\0PIP_PREFIX\0PIP_ROOT\0PIP_REQUIRE_VIRTUALENV=0\0"                   \
    "UV_CONSTRAINT\0UV_OVERRIDE\0UV_EXCLUDE\0"                                                     \
    "PIP_ROOT_USER_ACTION=ignore\0PIP_DISABLE_PIP_VERSION_CHECK=1\0"

static bool has_pip(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec sites = environment_path(cli->machine, &process);

    vec_each(const struct site, site, &sites)
        if (fs_exists(cli->arena, path_join(cli->arena, site->path, "pip/__main__.py")))
            return true;
    return false;
}

/* The words that start pip or uv for the command's environment; none if there is neither. */
static struct vec find_installer(struct cli *cli, bool *is_uv)
{
    struct arena *arena = cli->arena;
    struct python python = interpreter_described(cli);
    const char *uv = cli_which(cli, "uv"), *pip = cli_which(cli, "pip3");
    struct vec words;

    pip = pip ? pip : cli_which(cli, "pip");
    if (python.interpreter && has_pip(cli) && !(uv && environment_setting(arena, &python, "uv"))) {
        words = vec_of(arena, python.interpreter);
        vec_add_list(arena, &words, "-c\0" RUN_PIP "\0" PIP_INSTALL);
    } else if (uv) {
        *is_uv = true;
        words = vec_of(arena, uv);
        vec_add_list(arena, &words, UV_INSTALL);
        if (python.interpreter)
            vec_push(arena, &words, text_format(arena, "--python=%s", python.interpreter));
    } else {
        words = vec_of(arena, pip);
        vec_add_list(arena, &words, pip ? PIP_INSTALL : "");
    }
    return words;
}

/* Whether uv would find a project's settings from here, which name an index. */
static bool project_names_an_index(struct cli *cli)
{
    enum {
        LARGEST = 1 << 20
    };
    struct fs_file file;

    for (const char *dir = fs_absolute(cli->arena, "."); *dir == '/' && dir[1];
         dir = path_dir(cli->arena, dir))
        list_each(name, "uv.toml\0pyproject.toml\0")
            if (fs_read(cli->arena, path_join(cli->arena, dir, name), LARGEST, &file) &&
                (strstr(file.data, "index") || strstr(file.data, "find-links")))
                return true;
    return false;
}

static const char *cause_in(const char *messages)
{
    static const struct {
        const char *signs, *cause;
    } causes[] = {
        {"No space left\0Disk quota exceeded\0",
         "the disk is full; free some space, or use --store"},
        {"DO NOT MATCH THE HASHES\0Hash mismatch\0",
         "the index has another file than the lock's hash names"},
        {"CERTIFICATE_VERIFY_FAILED\0invalid peer certificate\0",
         "the index's certificate is not trusted; see PIP_CERT or SSL_CERT_FILE"},
        {"ConnectionError\0ProxyError\0TimeoutError\0NameResolutionError\0error sending request\0",
         "the index cannot be reached. Without a network, download the wheel elsewhere and name "
         "its "
         "directory in PIP_FIND_LINKS or UV_FIND_LINKS"},
        {"No matching distribution\0No solution found\0",
         "no such release is on the index, or in PIP_FIND_LINKS or UV_FIND_LINKS"},
    };

    for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
        list_each(sign, causes[i].signs)
            if (strstr(messages, sign))
                return causes[i].cause;
    return "see the installer's message above";
}

static const char *reported_hash(struct cli *cli, const char *path)
{
    json_t *report = json_load_file(path, 0, NULL);
    const char *given = NULL, *hash = NULL;

    if (report &&
        json_unpack(report, "{s:[{s:{s:{s:s}}}]}", "install", "download_info", "archive_info",
                    "hash", &given) == 0 &&
        text_after(given, "sha256=") && text_made_of(given + strlen("sha256="), DIGITS "abcdef"))
        hash = text_replace(cli->arena, given, "=", ":");
    json_decref(report);
    return hash;
}

/* Returns false after saying why it cannot. Hashes can be given only in a file. */
static bool add_requirement(struct cli *cli, struct vec *words, const struct wheel *wheel,
                            const char *scratch)
{
    const char *path = path_join(cli->arena, scratch, "requirements.txt");
    struct vec wheels = vec_of(cli->arena, wheel);

    vec_add_list(cli->arena, words, wheel->hashes.n ? "--require-hashes\0-r\0" : "");
    vec_push(cli->arena, words, wheel->hashes.n ? path : wheel->requirement);
    return !wheel->hashes.n || lockfile_write(cli, path, &wheels);
}

const char *pip_install(struct cli *cli, struct wheel *wheel, const char *target,
                        const char *scratch)
{
    struct arena *arena = cli->arena;
    const char *report = path_join(arena, scratch, "report.json");
    bool is_uv = false;
    struct child child = {find_installer(cli, &is_uv), .captured = STDERR_FILENO, .shown = true};
    struct child_result result = {0};

    wheel->status = WHEEL_FAILED;
    if (!child.words.n) {
        output_error(cli,
                     "there is neither pip nor uv to fetch with; install one, for example with "
                     "python3 -m ensurepip, and run this again");
        return NULL;
    }
    vec_add_list(arena, &child.words, "--no-deps\0--only-binary\0:all:\0--target\0");
    vec_push(arena, &child.words, target);
    if (!add_requirement(cli, &child.words, wheel, scratch))
        return NULL;
    vec_add_list(arena, &child.variables, SETTINGS);
    /* On the store's file system, so that pip moves the files rather than copies them. */
    vec_push(arena, &child.variables, text_format(arena, "TMPDIR=%s", scratch));
    /* As an option, this would stop a pip before 22.2. */
    vec_push(arena, &child.variables, text_format(arena, "PIP_REPORT=%s", report));

    /* A project's overrides must not apply, but uv takes its indexes only together with those. */
    if (!is_uv || project_names_an_index(cli))
        result = child_run(cli, &child);
    if (is_uv && !result.interrupted && !(result.succeeded && fs_entries(arena, target).n)) {
        vec_push(arena, &child.words, "--project=/");
        result = child_run(cli, &child);
    }
    if (result.interrupted)
        wheel->status = WHEEL_INTERRUPTED;
    else if (result.succeeded)
        wheel->status = WHEEL_INSTALLED;
    else
        output_error(cli, "could not install %s: %s", wheel->requirement, cause_in(result.text));
    return wheel->hashes.n == 1 ? wheel->hashes.at[0] : reported_hash(cli, report);
}
