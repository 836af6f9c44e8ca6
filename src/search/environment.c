#include "search/environment.h"

#include <stdlib.h>

#include "base/text.h"

const char *environment_dir(const char *variable)
{
    const char *value = secure_getenv(variable);

    return value && *value == '/' ? value : NULL;
}

const char *environment_user_prefix(struct machine *machine)
{
    const char *home = environment_dir("HOME");

    return home ? path_join(machine->arena, home, machine_places(machine, "user")->at[0]) : NULL;
}

static bool is_python(const char *path)
{
    return text_after(path_base(path), "python") || text_after(path_base(path), "pypy");
}

struct python environment_python(struct machine *machine, const struct snapshot *snapshot)
{
    struct arena *arena = machine->arena;
    struct python python = {0};

    /* Only the path by which it was invoked tells a virtual environment from its base. */
    vec_each(const char, path, &snapshot->programs) {
        if (!is_python(path))
            continue;
        python.interpreter = path;
        python.prefix = path_dir(arena, path_dir(arena, path));
        python.settings = fs_head(arena, path_join(arena, python.prefix, "pyvenv.cfg"));
        if (python.settings)
            break;
    }
    return python;
}

bool environment_is_open(const struct python *python)
{
    return !python->settings || strstr(python->settings, "include-system-site-packages = true");
}

const char *environment_python_name(const struct snapshot *snapshot)
{
    vec_each(const char, path, &snapshot->programs)
        if (text_matches("python3.*", path_base(path)))
            return path_base(path);
    return NULL;
}

void environment_sites(struct machine *machine, const char *prefix, const char *python,
                       bool virtual, struct vec *sites)
{
    const struct vec *patterns = machine_places(machine, "site");

    for (size_t i = 0; i < (virtual ? 1 : patterns->n); i++)
        fs_glob(&machine->fs, prefix,
                text_replace(machine->arena, patterns->at[i], "{python}", python ? python : "py*"),
                sites);
}

const char *environment_site_of(struct arena *arena, const char *path)
{
    const char *end = NULL;

    for (const char *at = path; (at = strstr(at, "-packages/")); at++)
        if (at - path >= 5 && (text_after(at - 5, "/site") || text_after(at - 5, "/dist")))
            end = at + strlen("-packages");
    return end && *path == '/' ? text_slice(arena, path, (size_t)(end - path)) : NULL;
}

const char *environment_prefix_of(struct arena *arena, const char *path)
{
    const char *site = environment_site_of(arena, path);
    const char *prefix = path_dir(arena, path_dir(arena, site ? path_dir(arena, site) : path));
    const char *above = path_dir(arena, prefix);

    return streq(path_base(above), "targets") ? path_dir(arena, above) : prefix;
}

bool environment_is_shared(struct arena *arena, const char *prefix)
{
    struct stat status;

    return fs_stat(arena, prefix, &status) && (status.st_mode & S_ISVTX) &&
           (status.st_mode & S_IWOTH);
}

struct vec environment_condas(struct machine *machine, const struct snapshot *snapshot,
                              const struct object *object)
{
    struct arena *arena = machine->arena;
    struct vec prefixes = {0}, condas = {0};
    const char *active = environment_dir("CONDA_PREFIX");

    if (object && *object->path == '/')
        vec_add(arena, &prefixes, environment_prefix_of(arena, object->path));
    vec_each(const char, path, &snapshot->programs)
        vec_add(arena, &prefixes, environment_prefix_of(arena, path));
    vec_each(const char, prefix, &prefixes)
        if (machine_has(machine, path_join(arena, prefix, "conda-meta")) &&
            !environment_is_shared(arena, prefix))
            vec_push(arena, &condas, prefix);
    if (active)
        vec_add(arena, &condas, active);
    return condas;
}
