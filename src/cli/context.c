#include "cli/context.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "search/environment.h"
#include "search/loader.h"

const char *context_which(struct cli *cli, const char *command)
{
    const char *variable = getenv("PATH");
    struct vec dirs = text_split(cli->arena, variable ? variable : "/bin:/usr/bin", ":");
    struct stat status;

    if (strchr(command, '/'))
        return fs_absolute(cli->arena, command);
    vec_each(const char, dir, &dirs) {
        const char *path = path_join(cli->arena, *dir ? dir : ".", command);

        if (access(path, X_OK) == 0 && fs_stat(cli->arena, path, &status) &&
            S_ISREG(status.st_mode))
            return fs_absolute(cli->arena, path);
    }
    return NULL;
}

static const char *python_in(struct cli *cli, const char *prefix)
{
    const char *path = prefix ? path_join(cli->arena, prefix, "bin/python3") : NULL;

    return path && fs_exists(cli->arena, path) ? path : NULL;
}

/* pyenv puts a script on the PATH, which picks an interpreter as this does. */
static const char *behind_pyenv(struct cli *cli, const char *python)
{
    struct arena *arena = cli->arena;

    if (!python || !text_ends(python, "/shims/python3"))
        return python;

    const char *root = path_dir(arena, path_dir(arena, python)), *version = getenv("PYENV_VERSION");

    for (const char *dir = fs_absolute(arena, "."); !version && dir[1]; dir = path_dir(arena, dir))
        version = fs_head(arena, path_join(arena, dir, ".python-version"));
    version = version ? version : fs_head(arena, path_join(arena, root, "version"));
    version = version ? text_slice(arena, version, strcspn(version, ": \r\n")) : "system";

    const char *chosen = python_in(cli, text_format(arena, "%s/versions/%s", root, version));

    return chosen ? chosen : python_in(cli, "/usr");
}

/* The Python interpreter of the active environment, or NULL. */
static const char *active_python(struct cli *cli)
{
    if (!cli->python_known) {
        const char *path = python_in(cli, environment_dir("VIRTUAL_ENV"));

        path = path ? path : python_in(cli, environment_dir("CONDA_PREFIX"));
        path = path ? path : behind_pyenv(cli, context_which(cli, "python3"));
        cli->python = path;
        cli->python_known = true;
    }
    return cli->python;
}

/* The interpreter that would import a shared object, or NULL. */
static const char *importer(struct cli *cli, const char *path)
{
    const char *own = environment_site_of(cli->arena, path)
                          ? python_in(cli, environment_prefix_of(cli->arena, path))
                          : NULL;

    return own ? own : active_python(cli);
}

const char *context_resolved(struct cli *cli, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? text_copy(cli->arena, real) : path;
}

/* LD_PRELOAD is how people mend such failures by hand. */
static void add_preloads(struct cli *cli, struct snapshot *snapshot)
{
    struct vec names = text_split(cli->arena, getenv("LD_PRELOAD"), ": ");

    vec_each(const char, name, &names) {
        const struct object *file =
            strchr(name, '/')
                ? machine_object(cli->machine, name)
                : loader_find(cli->machine, snapshot, &snapshot->dirs.environment, true, name);

        if (file && file->status == ELF_OK)
            vec_push(cli->arena, &snapshot->preloaded, file);
    }
}

/* What all requests in a process of `program` (may be NULL) have in common. */
static struct snapshot *copy_of_base(struct cli *cli, const char *program)
{
    struct machine *machine = cli->machine;
    struct snapshot *base = map_get(&cli->bases, program ? program : "");
    struct snapshot *copy = arena_new(cli->arena, struct snapshot);

    if (!base) {
        struct vec unused = {0};
        struct object *object =
            program ? machine_object(machine, context_resolved(cli, program)) : NULL;

        base = *map_slot(cli->arena, &cli->bases, program ? program : "") =
            arena_new(cli->arena, struct snapshot);
        base->enforce = true;
        /* The system directories are built into glibc, and are the same for this process. */
        loader_ask(cli->arena, dlopen(NULL, RTLD_LAZY), &unused, &base->dirs.system);
        if (program)
            vec_add(cli->arena, &base->programs, program);
        if (object)
            vec_add(cli->arena, &base->programs, object->path);
        if (object && object->elf->rpath)
            base->dirs.program = *loader_own_dirs(machine, base, object);

        const char *variable = getenv("LD_LIBRARY_PATH");

        loader_split(machine, base, object,
                     variable ? text_replace(cli->arena, variable, ";", ":") : NULL,
                     &base->dirs.environment);
        add_preloads(cli, base);
    }
    *copy = *base;
    return copy;
}

static const char *program_for(struct cli *cli, const struct object *file)
{
    return !file                   ? active_python(cli)
           : file->elf->executable ? file->path
                                   : importer(cli, file->path);
}

struct snapshot *context_for_file(struct cli *cli, const struct object *file)
{
    struct snapshot *snapshot = copy_of_base(cli, program_for(cli, file));
    const struct vec *programs = &snapshot->programs;

    /* An executable's $ORIGIN is where it really is, a library's where it was opened. */
    snapshot->request = file->elf->executable ? programs->at[programs->n - 1] : file->path;
    return snapshot;
}

struct snapshot *context_for_name(struct cli *cli, const char *name, struct object *caller)
{
    struct snapshot *snapshot = copy_of_base(cli, program_for(cli, caller));

    if (caller && caller->elf->executable)
        caller = machine_object(cli->machine, snapshot->programs.at[snapshot->programs.n - 1]);
    snapshot->request = name;
    snapshot->caller = caller;
    snapshot->dirs.request = loader_dirs_for(cli->machine, snapshot, caller, &(struct vec){0});
    return snapshot;
}

const char *context_shim(struct cli *cli)
{
    const char *self = fs_readlink(cli->arena, "/proc/self/exe");

    if (!self)
        return NULL;

    const char *beside = path_join(cli->arena, path_dir(cli->arena, self), "libcudashim.so");
    const char *installed =
        path_join(cli->arena, path_dir(cli->arena, self), LIBDIR_FROM_BINDIR "/libcudashim.so");

    if (fs_exists(cli->arena, beside))
        return beside;
    return fs_exists(cli->arena, installed) ? context_resolved(cli, installed) : NULL;
}
