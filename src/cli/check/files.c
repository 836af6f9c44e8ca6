#include "cli/check/files.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "elf/script.h"
#include "search/environment.h"

struct walker {
    struct cli *cli;
    struct files *files;
    struct map skipped_suffixes;
};

struct object *files_open(struct cli *cli, const char *path)
{
    struct object *file = machine_object(cli->machine, fs_absolute(cli->arena, path));

    if (!file)
        output_failure(cli, path, errno);
    else if (file->status != ELF_OK)
        output_error(cli, "%s is %s", text_printable(cli->arena, path),
                     elf_status_text(file->status));
    return file && file->status == ELF_OK ? file : NULL;
}

static bool is_library_name(const char *name)
{
    const char *suffix = strstr(name, ".so");

    return (suffix && (suffix[3] == '\0' || suffix[3] == '.')) || text_ends(name, ".node");
}

/* Nearly every file of an environment has one of a few suffixes, which spares asking for its mode.
 */
static bool may_be_elf(struct walker *w, const char *name)
{
    const char *suffix = strrchr(name, '.');

    return !suffix || !map_get(&w->skipped_suffixes, suffix + 1);
}

static bool holds_no_code(const char *dir)
{
    return streq(dir, "__pycache__") || streq(dir, "include") || streq(dir, "stubs") ||
           streq(dir, "pkgs");
}

static bool is_program(struct arena *arena, const char *path)
{
    struct stat status;

    return fs_stat(arena, path, &status) && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

/* Links to directories are not followed, so the walk ends. */
static void walk(struct walker *w, const char *dir)
{
    struct arena arena = {.parent = w->cli->arena}, *lasting = w->cli->arena;
    struct vec entries = fs_entries(&arena, dir), names = {0}, dirs = {0};
    bool has_packages = false;
    struct stat status;

    output_progress(w->cli, dir);
    vec_each(const struct dirent64, entry, &entries) {
        const char *name = entry->d_name;
        bool is_dir =
            entry->d_type == DT_DIR ||
            (entry->d_type == DT_UNKNOWN && lstat(path_join(&arena, dir, name), &status) == 0 &&
             S_ISDIR(status.st_mode));

        if (is_dir && (text_ends(name, ".dist-info") || streq(name, "conda-meta")))
            has_packages = true;
        else if (is_dir ? !holds_no_code(name) : may_be_elf(w, name))
            vec_push(&arena, is_dir ? &dirs : &names, name);
    }
    if (has_packages)
        vec_add(lasting, &w->files->sites, text_copy(lasting, dir));
    vec_sort(&names);
    vec_each(const char, name, &names)
        if (is_library_name(name) || is_program(&arena, path_join(&arena, dir, name)))
            vec_push(lasting, &w->files->found, path_join(lasting, dir, name));
    vec_sort(&dirs);
    vec_each(const char, name, &dirs)
        walk(w, path_join(&arena, dir, name));
    arena_free(&arena);
}

static void add_directory(struct cli *cli, struct files *files, const char *path)
{
    const struct vec *suffixes = machine_places(cli->machine, "data");
    struct walker w = {cli, files, {0}};
    char *dir = text_copy(cli->arena, fs_tidy(cli->arena, fs_absolute(cli->arena, path)));

    for (size_t end = strlen(dir); end > 1 && dir[end - 1] == '/';)
        dir[--end] = '\0';
    vec_each(const char, suffix, suffixes)
        *map_slot(cli->arena, &w.skipped_suffixes, suffix) = &w;
    walk(&w, dir);
}

static void add_environment_dir(struct cli *cli, struct files *files, const char *dir)
{
    vec_each(const char, earlier, &files->roots)
        if (fs_same(cli->arena, earlier, dir) || path_below(dir, earlier))
            return;
    if (fs_list(&cli->machine->fs, dir)->n) {
        vec_push(cli->arena, &files->roots, text_copy(cli->arena, dir));
        add_directory(cli, files, dir);
    }
}

void files_add_environment(struct cli *cli, struct files *files)
{
    struct process process = context_process(cli, context_python(cli));
    struct vec sites = environment_path(cli->machine, &process);
    struct python python = environment_python(cli->machine, &process.programs);
    struct vec condas = python.settings ? vec_of(cli->arena, environment_dir("CONDA_PREFIX"))
                                        : environment_condas(cli->machine, &process, NULL);

    vec_each(const struct site, site, &sites)
        add_environment_dir(cli, files, site->path);
    if (condas.n)
        add_environment_dir(cli, files, path_join(cli->arena, condas.at[0], "bin"));
}

static struct script_line read_script(struct cli *cli, const char *path)
{
    struct script_line line = script_at(cli->arena, path);

    if (!line.interpreter || !streq(path_base(line.interpreter), "env"))
        return line;

    struct vec words = text_split(cli->arena, line.argument, " \t\r");

    vec_each(const char, word, &words)
        if (*word && *word != '-' && !strchr(word, '='))
            return (struct script_line){word, ""};
    return line;
}

/* Where a word of a shell script may lead: a path, or one below a variable or the script itself. */
static struct vec paths_for_word(struct cli *cli, const char *script, const char *word,
                                 bool is_command)
{
    struct arena *arena = cli->arena;
    const char *slash = strchr(word, '/'), *dir = path_dir(arena, context_resolved(cli, script));
    struct vec paths = {0};

    if (!slash)
        return vec_of(arena, is_command ? context_which(cli, word) : NULL);
    if (*word == '/')
        vec_push(arena, &paths, word);

    /* A variable in the path stands for any name. */
    struct vec parts = text_split(arena, slash + 1, "/");

    for (size_t i = 0; i < parts.n; i++) {
        char *dollar = strchr(parts.at[i], '$');

        if (dollar)
            parts.at[i] = text_format(arena, "%.*s*", (int)(dollar - (char *)parts.at[i]),
                                      (char *)parts.at[i]);
    }

    const char *pattern = text_join(arena, &parts, "/");

    if (!strchr(path_base(pattern), '*')) {
        fs_glob(&cli->machine->fs, dir, pattern, &paths);
        fs_glob(&cli->machine->fs, path_dir(arena, dir), pattern, &paths);
        if (*word == '/')
            fs_glob(&cli->machine->fs, "/", pattern, &paths);
    }
    return paths;
}

/* The script is not run, so this goes by the words in it. Returns how many programs it found. */
static size_t add_started(struct cli *cli, struct files *files, const char *script)
{
    enum {
        LARGEST = 1 << 20
    };
    size_t before = files->named.n;
    struct fs_file text;
    struct vec lines = fs_read(cli->arena, script, LARGEST, &text)
                           ? text_split(cli->arena, text.data, "\n")
                           : (struct vec){0};

    vec_each(const char, line, &lines) {
        struct vec words = line[strspn(line, " \t")] == '#'
                               ? (struct vec){0}
                               : text_split(cli->arena, line, " \t\r\"'`();&|=<>");
        bool is_command = true;

        vec_each(const char, word, &words) {
            struct vec paths =
                *word ? paths_for_word(cli, script, word, is_command) : (struct vec){0};

            is_command = *word ? streq(word, "exec") : is_command;
            vec_each(const char, path, &paths) {
                const struct object *file = machine_sound_object(cli->machine, path);

                if (file && file->elf->executable && text_after(path_base(path), "python")) {
                    context_set_python(cli, path);
                    files_add_environment(cli, files);
                }
                if (file && file->elf->executable)
                    vec_add(cli->arena, &files->named, text_copy(cli->arena, path));
            }
        }
    }
    return files->named.n - before;
}

/* Returns false if it is no script. */
static bool add_script(struct cli *cli, struct files *files, const char *path)
{
    const char *interpreter = read_script(cli, path).interpreter;
    const char *found = interpreter ? context_which(cli, interpreter) : NULL;

    if (interpreter ? text_after(path_base(interpreter), "python") != NULL
                    : text_ends(path, ".py")) {
        if (interpreter && *interpreter == '/')
            context_set_python(cli, interpreter);
        files_add_environment(cli, files);
        return true;
    }
    if (!found || !machine_sound_object(cli->machine, found))
        return false;
    if (!add_started(cli, files, path))
        output_error(cli,
                     "%s is a script, and names no program that could be found; only its "
                     "interpreter is checked",
                     text_printable(cli->arena, path));
    vec_add(cli->arena, &files->named, found);
    return true;
}

bool files_add(struct cli *cli, struct files *files, const char *path)
{
    const char *command = fs_exists(cli->arena, path) ? NULL : context_which(cli, path);
    struct stat status;

    vec_push(cli->arena, &files->roots, path);
    if (fs_stat(cli->arena, path, &status) && S_ISDIR(status.st_mode)) {
        if (access(path, R_OK | X_OK) != 0) {
            output_failure(cli, path, errno);
            return false;
        }
        add_directory(cli, files, path);
        return true;
    }
    path = command && !strchr(path, '/') ? command : path;

    const char *absolute = fs_absolute(cli->arena, path);
    const struct object *file = machine_object(cli->machine, absolute);

    if (file && (file->status == ELF_NOT_ELF || file->status == ELF_EMPTY) &&
        add_script(cli, files, absolute))
        return true;
    if (!files_open(cli, path))
        return false;
    vec_add(cli->arena, &files->named, absolute);
    return true;
}
