/*
 * The file is a line that names its format, a comment, and one line of code. That needs no
 * installed module, and is silent whatever goes wrong. In format 2 the comment is cudashim's
 * version, and the shim lies in the environment's store. In format 1 it is the shim's path.
 */
#include "store/store.h"

#include <errno.h>
#include <unistd.h>

#define FILE_NAME "cudashim.pth"
#define HEADER "# cudashim enable "

/*
 * site.py has imported os and sys, and set sitedir. See PyInit_cudashim_enable for the rest. A home
 * directory may be shared by machines of two architectures.
 */
#define TEXT                                                                                       \
    HEADER "2\n# " CUDASHIM_VERSION "\n"                                                           \
           "import _imp;exec(\"try:_imp.create_dynamic(type(sys.implementation)("                  \
           "name='cudashim_enable',origin=sitedir+'/" ENVIRONMENT_STORE                            \
           "/'+os.uname()[4]+'/" SHIM_LIBRARY "'))\\nexcept Exception:0\")\n"
#define SHIM_COPY ENVIRONMENT_STORE "/" ELF_ARCH "/" SHIM_LIBRARY

const char *pth_path(struct cli *cli, const char *site)
{
    return path_join(cli->arena, site, FILE_NAME);
}

/* NULL if the site has no such file, or if it is not cudashim's. */
static struct pth *read_in(struct cli *cli, const char *site)
{
    struct arena *arena = cli->arena;
    const char *path = pth_path(cli, site), *text = fs_head(arena, path);
    const char *format = text ? text_after(text, HEADER) : NULL;
    const char *line = format ? strstr(format, "\n# ") : NULL;

    if (!line)
        return NULL;
    line += strlen("\n# ");

    const char *comment = text_unescape(arena, line, strcspn(line, "\r\n"));

    if (version_major(format) == 1)
        return arena_make(arena, struct pth, path, comment, NULL);
    return arena_make(arena, struct pth, path, path_join(arena, site, SHIM_COPY), comment);
}

struct vec pth_existing(struct cli *cli, const struct process *process)
{
    struct python python = environment_python(cli->machine, &process->programs);
    struct vec sites = environment_sites(cli->machine, &python), found = {0};

    vec_each(const struct site, site, &sites) {
        /* Python reads no such files from PYTHONPATH. */
        struct pth *pth = python.interpreter && text_ends(site->path, "-packages")
                              ? read_in(cli, site->path)
                              : NULL;

        if (pth)
            vec_push(cli->arena, &found, pth);
    }
    return found;
}

bool pth_is_enabled(struct cli *cli, const struct process *process)
{
    const char *program = process->programs.n ? process->programs.at[0] : "";
    void **known = map_slot(cli->arena, &cli->enabled, program);

    if (!*known) {
        struct vec files = pth_existing(cli, process);
        bool *enabled = *known = arena_new(cli->arena, bool);

        vec_each(const struct pth, pth, &files) {
            const char *store =
                path_join(cli->arena, path_dir(cli->arena, pth->path), ENVIRONMENT_STORE);

            *enabled |= machine_valid_object(cli->machine, pth->shim) &&
                        (pth->version || !fs_exists(cli->arena, store));
        }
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

bool pth_may_write(struct cli *cli, const char *site)
{
    while (!fs_exists(cli->arena, site) && site[1])
        site = path_dir(cli->arena, site);
    return access(site, W_OK) == 0;
}

const char *pth_site(struct cli *cli, const struct process *process)
{
    struct python python = environment_python(cli->machine, &process->programs);
    const char *site = python.interpreter ? own_site(cli, &python) : NULL;
    const char *user_base = environment_user_base(cli->arena);
    struct vec personal = {0};

    if (site && !python.settings && python.name && user_base && !pth_may_write(cli, site)) {
        environment_site_dirs(cli->machine, user_base, python.name, true, &personal);
        site = personal.at[0];
    }
    return text_copy(cli->arena, site);
}

/* Returns 0 or an errno value. */
static int copy_shim(struct cli *cli, const char *shim, const char *site)
{
    struct fs_file file;

    if (!fs_map(cli->arena, shim, &file))
        return errno;

    struct entry copy = {SHIM_COPY, .bytes = {file.data, file.size}};

    if (entry_hash_at(cli, path_join(cli->arena, site, SHIM_COPY)) == entry_hash(&copy))
        return 0;
    return entry_write(cli, site, &copy, true);
}

bool pth_write(struct cli *cli, const char *site)
{
    struct arena *arena = cli->arena;
    const char *shim = self_shim(cli), *path = pth_path(cli, site);
    const struct pth *earlier = read_in(cli, site);

    if (!shim)
        return false;
    if (!earlier && fs_exists(arena, path)) {
        output_error(cli, "%s is in the way, and cudashim did not make it",
                     text_printable(arena, path));
        return false;
    }
    /* On a file system without permissions, the environment's own code is no safer. */
    if (fs_open_to_all(arena, shim) && !fs_open_to_all(arena, path_join(arena, site, "."))) {
        output_error(cli, "any user can replace %s, so it is not copied into the environment",
                     text_printable(arena, shim));
        return false;
    }
    if (earlier && earlier->version && version_compare(earlier->version, CUDASHIM_VERSION) > 0 &&
        machine_valid_object(cli->machine, earlier->shim))
        return true;

    int error = copy_shim(cli, shim, site);

    error = error ? error : entry_write_text(cli, site, FILE_NAME, TEXT);
    cli->enabled = (struct map){0};
    if (error)
        output_failure(cli, path, error);
    return !error;
}

bool pth_remove(struct cli *cli, const struct pth *pth)
{
    const char *store = path_join(cli->arena, path_dir(cli->arena, pth->path), ENVIRONMENT_STORE);
    struct vec copies = {0};

    if (unlink(pth->path) != 0) {
        output_failure(cli, pth->path, errno);
        return false;
    }
    fs_glob(&(struct fs){cli->arena}, store, "*/" SHIM_LIBRARY, &copies);
    vec_each(const char, copy, &copies) {
        unlink(copy);
        rmdir(path_dir(cli->arena, copy));
    }
    rmdir(store);
    return true;
}
