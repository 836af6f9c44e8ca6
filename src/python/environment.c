#include "python/python.h"

#include <stdlib.h>
#include <unistd.h>

const char *environment_dir(const char *variable)
{
    const char *value = secure_getenv(variable);

    return value && *value == '/' ? value : NULL;
}

const char *environment_toolkit(void)
{
    list_each(variable, places_selected)
        if (environment_dir(variable))
            return environment_dir(variable);
    return NULL;
}

const char *environment_home_store(struct machine *machine)
{
    const char *home = environment_dir("HOME");

    return home ? path_join(machine->arena, home, places_home_store) : NULL;
}

const char *environment_store(struct machine *machine)
{
    return geteuid() == 0 ? places_store : environment_home_store(machine);
}

static bool is_python(const char *path)
{
    return text_after(path_base(path), "python") || text_after(path_base(path), "pypy");
}

const char *environment_setting(struct arena *arena, const struct python *python, const char *key)
{
    struct vec lines = text_split(arena, python->settings, "\r\n");

    vec_each(const char, line, &lines) {
        const char *equals = strchr(line, '=');

        if (equals &&
            streq(text_lower(arena, text_trim(arena, line, (size_t)(equals - line))), key))
            return text_trim(arena, equals + 1, strlen(equals + 1));
    }
    return NULL;
}

/* The name of the directory below lib/ for a version such as "3.12.1" or "3.13t". */
static const char *name_for_version(struct machine *machine, const struct python *python,
                                    const char *version)
{
    enum {
        FIRST_FREE_THREADED = 13
    };
    struct arena *arena = machine->arena;
    const char *minor = version + strlen("3.");
    const char *name = text_format(arena, "python3.%u", version_major(minor));

    if (version_major(minor) < FIRST_FREE_THREADED)
        return name;

    /* A free-threaded build may be called python3.14, and still import from lib/python3.14t. */
    const char *threaded = text_format(arena, "%st", name);

    return minor[strspn(minor, DIGITS)] == 't' ||
                   fs_same(arena, python->interpreter,
                           text_format(arena, "%s/bin/%s", python->base, threaded)) ||
                   (machine_has(machine,
                                text_format(arena, "%s/lib/%s", python->prefix, threaded)) &&
                    !machine_has(machine, text_format(arena, "%s/lib/%s/site-packages",
                                                      python->prefix, name)))
               ? threaded
               : name;
}

struct python environment_python(struct machine *machine, const struct vec *programs)
{
    struct arena *arena = machine->arena;
    struct python python = {0};
    const char *version = NULL;

    /* Only the path by which it was invoked tells a virtual environment from its base. */
    vec_each(const char, path, programs) {
        if (!is_python(path))
            continue;
        python.base = environment_prefix_of(arena, path);
        if (text_matches("python3.[0-9]*", path_base(path)))
            version = path_base(path) + strlen("python");
        if (python.settings)
            continue;
        python.interpreter = path;
        python.prefix = python.base;
        python.settings = fs_head(arena, path_join(arena, python.prefix, "pyvenv.cfg"));
    }
    /* A virtual environment may hold a copy of the interpreter rather than a link. */
    if (python.settings && streq(python.base, python.prefix)) {
        const char *home = environment_setting(arena, &python, "home");

        python.base = home ? path_dir(arena, home) : python.base;
        version = version ? version : environment_setting(arena, &python, "version");
    }
    if (python.interpreter && environment_dir("PYTHONHOME")) {
        python.base = text_split(arena, environment_dir("PYTHONHOME"), ":").at[0];
        python.prefix = python.settings ? python.prefix : python.base;
    }
    if (version && text_after(version, "3."))
        python.name = name_for_version(machine, &python, version);
    return python;
}

const char *environment_user_base(struct arena *arena)
{
    const char *disabled = secure_getenv("PYTHONNOUSERSITE"), *home = environment_dir("HOME");

    if (disabled && *disabled && !streq(disabled, "0"))
        return NULL;
    if (environment_dir("PYTHONUSERBASE"))
        return environment_dir("PYTHONUSERBASE");
    return home ? path_join(arena, home, ".local") : NULL;
}

const char *environment_version_of(struct arena *arena, const char *site)
{
    const char *version = text_after(path_base(path_dir(arena, site)), "python");

    return version && text_after(version, "3.")
               ? text_slice(arena, version, strspn(version, DIGITS "."))
               : NULL;
}

void environment_site_dirs(struct machine *machine, const char *prefix, const char *python,
                           bool virtual, struct vec *dirs)
{
    list_each(pattern, places_site)
        if (!virtual || pattern == places_site)
            fs_glob(&machine->fs, prefix,
                    text_replace(machine->arena, pattern, "{python}", python ? python : "py*"),
                    dirs);
}

/* Whether the prefix is a directory like /tmp, where a program's neighbours are anybody's. */
static bool is_shared(struct arena *arena, const char *prefix)
{
    struct stat status;

    return fs_stat(arena, prefix, &status) && (status.st_mode & S_ISVTX) &&
           (status.st_mode & S_IWOTH);
}

/* Returns whether it is new. A relative path would be the working directory. */
static bool add_site(struct arena *arena, struct vec *sites, const char *path, bool trusted)
{
    vec_each(const struct site, site, sites)
        if (streq(site->path, path))
            return false;
    if (*path == '/')
        vec_push(arena, sites, arena_make(arena, struct site, path, trusted));
    return *path == '/';
}

static void add_prefix(struct machine *machine, struct vec *sites, const struct python *python,
                       const char *prefix, bool trusted)
{
    struct vec dirs = {0};

    if (machine_has(machine, prefix))
        environment_site_dirs(machine, prefix, python->name, prefix != python->base, &dirs);
    vec_each(const char, dir, &dirs)
        add_site(machine->arena, sites, dir, trusted);
}

struct vec environment_sites(struct machine *machine, const struct python *python)
{
    struct arena *arena = machine->arena;
    struct vec named = text_split(arena, secure_getenv("PYTHONPATH"), ":"), sites = {0};
    const char *user_base = environment_user_base(arena);
    const char *inherits = environment_setting(arena, python, "include-system-site-packages");

    vec_each(const char, dir, &named)
        add_site(arena, &sites, dir, true);
    if (python->settings)
        add_prefix(machine, &sites, python, python->prefix, true);
    if (!python->interpreter || (inherits && !streq(text_lower(arena, inherits), "true")))
        return sites;
    if (user_base)
        add_prefix(machine, &sites, python, user_base, false);
    add_prefix(machine, &sites, python, python->base, !is_shared(arena, python->base));
    return sites;
}

/* The directory that a line of a .pth file adds, or NULL. Code is not run, but uv's is known. */
static const char *layer_in(struct arena *arena, const char *line, const char **rest)
{
    static const char call[] = "addsitedir(";
    const char *argument = *line == '#' ? NULL : strstr(line, call);

    *rest = NULL;
    if (argument) {
        argument += strlen(call) + (argument[strlen(call)] == 'r');
        *rest = *argument == '"' || *argument == '\'' ? strchr(argument + 1, *argument) : NULL;
        return *rest ? text_slice(arena, argument + 1, (size_t)(*rest - argument) - 1) : NULL;
    }
    if (!*line || strchr("#;)\"'", *line) || text_after(line, "import ") ||
        text_after(line, "import\t"))
        return NULL;
    return text_trim(arena, line, strlen(line));
}

static void add_layers_in(struct machine *machine, struct vec *sites, const struct site *site,
                          const char *path)
{
    enum {
        LARGEST = 1 << 20
    };
    struct arena *arena = machine->arena;
    struct fs_file file;

    if (!fs_read(arena, path, LARGEST, &file))
        return;

    const char *text = text_after(file.data, "\xef\xbb\xbf");
    struct vec lines = text_split(arena, text ? text : file.data, "\r\n");

    vec_each(const char, line, &lines) {
        while (line) {
            const char *dir = layer_in(arena, line, &line);

            if (dir && *dir != '/')
                dir = path_join(arena, site->path, dir);
            if (dir && machine_has(machine, dir))
                add_site(arena, sites, fs_tidy(arena, dir), site->trusted);
        }
    }
}

/* Appends the directories that the sites' .pth files add. */
static void add_layers(struct machine *machine, struct vec *sites)
{
    enum {
        MOST = 1000
    };

    vec_each(const struct site, site, sites) {
        struct vec files = {0};

        if (sites->n < MOST)
            fs_glob(&machine->fs, site->path, "*.pth", &files);
        vec_each(const char, file, &files)
            add_layers_in(machine, sites, site, file);
    }
}

struct vec environment_path(struct machine *machine, const struct process *process)
{
    struct arena *arena = machine->arena;
    struct vec named = text_split(arena, secure_getenv("PYTHONPATH"), ":"), sites = {0};

    /* The others include the script's directory, which may be /tmp. */
    vec_each(const char, dir, &process->python_path)
        add_site(arena, &sites, dir, text_ends(dir, "-packages") || vec_has(&named, dir));
    if (!process->python_path.n) {
        struct python python = environment_python(machine, &process->programs);

        sites = environment_sites(machine, &python);
        add_layers(machine, &sites);
    }
    return sites;
}

const char *environment_site_of(struct arena *arena, const char *path)
{
    const char *end = NULL;

    for (const char *at = path; (at = strstr(at, "-packages/")); at++)
        if (at - path >= 5 && (text_after(at - 5, "/site") || text_after(at - 5, "/dist")))
            end = at + strlen("-packages");
    if (!end || *path != '/' || text_after(end, "/" ENVIRONMENT_STORE "/"))
        return NULL;
    return text_slice(arena, path, (size_t)(end - path));
}

const char *environment_prefix_of(struct arena *arena, const char *path)
{
    const char *site = environment_site_of(arena, path);
    const char *prefix = path_dir(arena, path_dir(arena, site ? path_dir(arena, site) : path));
    const char *above = path_dir(arena, prefix);

    return streq(path_base(above), "targets") ? path_dir(arena, above) : prefix;
}

struct vec environment_condas(struct machine *machine, const struct process *process,
                              const char *path)
{
    struct arena *arena = machine->arena;
    struct vec prefixes = {0}, condas = {0};
    const char *active = environment_dir("CONDA_PREFIX");

    if (path && *path == '/')
        vec_add(arena, &prefixes, environment_prefix_of(arena, path));
    vec_each(const char, program, &process->programs)
        vec_add(arena, &prefixes, environment_prefix_of(arena, program));
    vec_each(const char, prefix, &prefixes)
        if (machine_has(machine, path_join(arena, prefix, "conda-meta")) &&
            !is_shared(arena, prefix))
            vec_push(arena, &condas, prefix);
    if (active)
        vec_add(arena, &condas, active);
    return condas;
}
