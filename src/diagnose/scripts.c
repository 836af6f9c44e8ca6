#include "diagnose/scan.h"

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
    const char *slash = strchr(word, '/'), *dir = path_dir(arena, cli_real_path(cli, script));
    struct vec paths = {0};

    if (!slash)
        return vec_of(arena, is_command ? cli_which(cli, word) : NULL);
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

struct shell_script {
    struct cli *cli;
    struct files *files;
    const char *script;
    struct vec library_dirs; /* what it has put into LD_LIBRARY_PATH so far */
};

static void note_library_path(struct shell_script *r, const char *line)
{
    static const char assignment[] = "LD_LIBRARY_PATH=";
    struct arena *arena = r->cli->arena;
    const char *value = strstr(line, assignment);
    struct vec words =
        text_split(arena, value ? value + strlen(assignment) : NULL, ": \t\r\"'`();");

    vec_each(const char, word, &words) {
        /* A variable alone is as a rule the script's own directory. */
        bool own =
            *word == '$' && !strchr(word, '/') && !strstr(word, "LD_LIBRARY_PATH") && word[1];
        struct vec paths = paths_for_word(r->cli, r->script, own ? "./" : word, false);

        vec_each(const char, path, &paths) {
            if (fs_list(&r->cli->machine->fs, path)->n) {
                vec_add(arena, &r->library_dirs, text_copy(arena, path));
                break;
            }
        }
    }
}

static void add_program(struct shell_script *r, const char *path)
{
    struct cli *cli = r->cli;
    const struct object *file = machine_valid_object(cli->machine, path);

    if (!file || !file->elf->executable)
        return;
    if (r->library_dirs.n)
        context_launch(cli, path, text_join(cli->arena, &r->library_dirs, ":"));
    if (text_after(path_base(path), "python")) {
        interpreter_choose(cli, path);
        files_add_environment(cli, r->files);
    }
    vec_add(cli->arena, &r->files->named, text_copy(cli->arena, path));
}

static void add_command(struct shell_script *r, const char *command)
{
    struct vec words = text_split(r->cli->arena, command, " \t\r\"'`()<>");
    bool first = true;

    vec_each(const char, word, &words) {
        const char *equals = strrchr(word, '=');
        bool leads_in = !*word || equals || streq(word, "exec") || streq(word, "env") ||
                        streq(word, "nohup") || streq(word, "then") || streq(word, "do");
        struct vec paths =
            paths_for_word(r->cli, r->script, equals ? equals + 1 : word, first && !leads_in);

        first = first && leads_in;
        vec_each(const char, path, &paths)
            add_program(r, path);
    }
}

/* Returns how many programs it found. */
static size_t add_started(struct cli *cli, struct files *files, const char *script)
{
    enum {
        LARGEST = 1 << 20
    };
    struct shell_script r = {cli, files, script};
    size_t before = files->named.n;
    struct fs_file text;
    struct vec lines = text_split(
        cli->arena, fs_read(cli->arena, script, LARGEST, &text) ? text.data : NULL, "\n");

    vec_each(const char, line, &lines) {
        if (line[strspn(line, " \t")] == '#')
            continue;

        struct vec commands = text_split(cli->arena, line, ";&|");

        note_library_path(&r, line);
        vec_each(const char, command, &commands)
            add_command(&r, command);
    }
    return files->named.n - before;
}

/* Of several names for one library, a script needs only one that loads. */
static void add_quoted_names(struct cli *cli, struct files *files, const char *path)
{
    struct mentions mentions = {0};

    caller_add_source(cli->machine, &mentions, path);
    table_each(library, table_libraries) {
        const char *best = NULL;
        enum outcome best_outcome = OUTCOME_BROKEN;

        vec_each(const char, name, &mentions.names) {
            if (library->driver || catalog_name(cli->machine, name)->library != library)
                continue;

            enum outcome outcome = context_plan(cli, name, FIX_FAILURES)->outcome;

            if (!best || (outcome != best_outcome &&
                          (best_outcome == OUTCOME_BROKEN || outcome == OUTCOME_FINE))) {
                best = name;
                best_outcome = outcome;
            }
        }
        if (best)
            vec_add(cli->arena, &files->sonames, text_copy(cli->arena, best));
    }
}

bool scripts_add(struct cli *cli, struct files *files, const char *path, const char *argument)
{
    const char *interpreter = read_script(cli, path).interpreter;
    const char *found = interpreter ? cli_which(cli, interpreter) : NULL;

    if (interpreter ? text_after(path_base(interpreter), "python") != NULL
                    : text_ends(path, ".py")) {
        if (interpreter && *interpreter == '/' && !cli->named_python)
            interpreter_choose(cli, interpreter);
        files_add_environment(cli, files);
        add_quoted_names(cli, files, path);
        vec_push(cli->arena, &files->scripts, argument);
        return true;
    }
    if (!found || !machine_valid_object(cli->machine, found))
        return false;
    if (!add_started(cli, files, path))
        output_error(cli,
                     "%s is a script, and names no program that could be found; only its "
                     "interpreter is checked",
                     text_printable(cli->arena, path));
    vec_add(cli->arena, &files->named, found);
    return true;
}
