/*
 * The file is a line that names its format, a comment with the shim's path, and one line of code.
 * That needs no installed module, and is silent whatever goes wrong.
 */
#include "store/store.h"

#include <unistd.h>

#define FILE_NAME "cudashim.pth"
#define HEADER "# cudashim enable "
#define VERSION "1"

/* Leaves only what means itself inside two levels of Python's quotes, in any locale. */
static const char *escaped(struct arena *arena, const char *path)
{
    struct vec pieces = {0};

    for (const char *c = path; *c; c++)
        vec_push(arena, &pieces,
                 text_format(arena, strchr(LETTERS DIGITS "/._-+", *c) ? "%c" : "%%%02x",
                             (unsigned char)*c));
    return text_join(arena, &pieces, "");
}

static const char *unescaped(struct arena *arena, const char *text, size_t length)
{
    static const char hex[] = DIGITS "abcdef";
    char *path = text_slice(arena, text, length), *end = path;

    for (const char *c = path; *c; c++) {
        bool coded = *c == '%' && strspn(c + 1, hex) >= 2;

        *end++ = (char)(coded ? (strchr(hex, c[1]) - hex) * 16 + (strchr(hex, c[2]) - hex) : *c);
        c += coded ? 2 : 0;
    }
    *end = '\0';
    return path;
}

/* The path of the shim that the file names, or NULL if it is not cudashim's. */
static const char *shim_named(struct cli *cli, const char *path)
{
    const char *text = fs_head(cli->arena, path);
    const char *line = text && text_after(text, HEADER) ? strstr(text, "\n# ") : NULL;

    return line ? unescaped(cli->arena, line + 3, strcspn(line + 3, "\r\n")) : NULL;
}

struct vec pth_existing(struct cli *cli, const struct process *process)
{
    struct python python = environment_python(cli->machine, &process->programs);
    struct vec sites = environment_sites(cli->machine, &python), paths = {0};

    vec_each(const struct site, site, &sites) {
        const char *path = path_join(cli->arena, site->path, FILE_NAME);

        /* Python reads no such files from PYTHONPATH. */
        if (python.interpreter && text_ends(site->path, "-packages") && shim_named(cli, path))
            vec_push(cli->arena, &paths, path);
    }
    return paths;
}

bool pth_is_enabled(struct cli *cli, const struct process *process)
{
    const char *program = process->programs.n ? process->programs.at[0] : "";
    void **known = map_slot(cli->arena, &cli->enabled, program);

    if (!*known) {
        struct vec paths = pth_existing(cli, process);
        bool *enabled = *known = arena_new(cli->arena, bool);

        vec_each(const char, path, &paths)
            *enabled |= fs_exists(cli->arena, shim_named(cli, path));
    }
    return *(bool *)*known;
}

/* The directory into which pip would install. Debian keeps its own packages in the last. */
static const char *own_site(struct cli *cli, const struct python *python)
{
    struct vec dirs = {0};
    const char *local = NULL;

    environment_site_dirs(cli->machine, python->prefix, python->name, python->settings, &dirs);
    vec_each(const char, dir, &dirs) {
        if (text_ends(dir, "/python3/dist-packages"))
            return fs_exists(cli->arena, dir) ? local : NULL;
        if (python->settings || fs_exists(cli->arena, dir))
            return dir;
        if (!local && text_ends(dir, "/dist-packages"))
            local = dir;
    }
    return NULL;
}

static bool may_write_below(struct cli *cli, const char *dir)
{
    while (!fs_exists(cli->arena, dir) && dir[1])
        dir = path_dir(cli->arena, dir);
    return access(dir, W_OK) == 0;
}

const char *pth_path(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct python python = environment_python(cli->machine, &process.programs);
    const char *site = python.interpreter ? own_site(cli, &python) : NULL;
    const char *home = environment_dir("HOME");
    struct vec personal = {0};

    if (site && !python.settings && python.name && home && !may_write_below(cli, site)) {
        environment_site_dirs(cli->machine, path_join(cli->arena, home, ".local"), python.name,
                              true, &personal);
        site = personal.at[0];
    }
    return site ? path_join(cli->arena, site, FILE_NAME) : NULL;
}

bool pth_write(struct cli *cli, const char *path)
{
    struct arena *arena = cli->arena;
    const char *shim = self_shim(cli);

    if (!shim)
        return false;
    if (fs_exists(arena, path) && !shim_named(cli, path)) {
        output_error(cli, "%s is in the way, and cudashim did not make it",
                     text_printable(arena, path));
        return false;
    }
    shim = escaped(arena, shim);

    /* site.py has imported os and sys. See PyInit_cudashim_enable for the rest. */
    const char *text =
        text_format(arena,
                    HEADER VERSION
                    "\n# %s\nimport _imp;exec(\"try:_imp.create_dynamic(type(sys.implementation)"
                    "(name='cudashim_enable',origin=os.fsdecode(b'%s')))\\nexcept Exception:0\")\n",
                    shim, text_replace(arena, shim, "%", "\\\\x"));
    mode_t mask = umask(022);
    int error = entry_write_text(cli, path_dir(arena, path), FILE_NAME, text);

    cli->enabled = (struct map){0};
    umask(mask);
    if (error)
        output_failure(cli, path, error);
    return !error;
}
