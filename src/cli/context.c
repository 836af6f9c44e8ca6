#include "cli/cli.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

const char *context_which(struct cli *cli, const char *command)
{
    const char *path = fs_which(command, arena_take(cli->arena, fs_which_size(command)));

    return path ? fs_absolute(cli->arena, path) : NULL;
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

const char *context_self(struct cli *cli)
{
    return fs_readlink(cli->arena, "/proc/self/exe");
}

/* The interpreter of the environment that the command is installed in, unless that is a tool's own.
 */
static const char *own_python(struct cli *cli, bool virtual)
{
    struct arena *arena = cli->arena;
    const char *self = context_self(cli);
    const char *prefix =
        self && text_ends(self, "/bin/cudashim") ? environment_prefix_of(arena, self) : NULL;

    if (!prefix || streq(prefix, "/usr") || strstr(prefix, "/archive-v") ||
        fs_exists(arena, path_join(arena, prefix, "pipx_metadata.json")) ||
        fs_exists(arena, path_join(arena, prefix, "uv-receipt.toml")))
        return NULL;
    /* Outside a virtual environment, the command may just share a prefix with some Python. */
    if (virtual)
        return fs_exists(arena, path_join(arena, prefix, "pyvenv.cfg")) ? python_in(cli, prefix)
                                                                        : NULL;
    return fs_exists(arena, path_join(arena, prefix, "libexec/" SHIM_LIBRARY)) ||
                   fs_exists(arena, path_join(arena, prefix, "conda-meta"))
               ? python_in(cli, prefix)
               : NULL;
}

const char *context_python(struct cli *cli)
{
    if (!cli->python_known) {
        const char *path = python_in(cli, environment_dir("VIRTUAL_ENV"));

        path = path ? path : own_python(cli, true);
        path = path ? path : python_in(cli, environment_dir("CONDA_PREFIX"));
        path = path ? path : own_python(cli, false);
        context_set_python(cli, path ? path : behind_pyenv(cli, context_which(cli, "python3")));
    }
    return cli->python;
}

void context_set_python(struct cli *cli, const char *interpreter)
{
    cli->python = text_copy(cli->arena, interpreter);
    cli->python_known = true;
}

const char *context_importer(struct cli *cli, const char *path)
{
    struct arena *arena = cli->machine->arena;
    const char *own = environment_site_of(arena, path)
                          ? path_join(arena, environment_prefix_of(arena, path), "bin/python3")
                          : NULL;

    return own && machine_has(cli->machine, own) ? own : context_python(cli);
}

const char *context_resolved(struct cli *cli, const char *path)
{
    char real[PATH_MAX];

    return realpath(path, real) ? text_copy(cli->arena, real) : path;
}

void context_add_objects(struct cli *cli, struct process *process, const struct vec *files)
{
    struct arena *arena = cli->machine->arena;
    struct vec loaded = {0}; /* A new list, as other processes may share the old. */

    vec_extend(arena, &loaded, &process->loaded);
    vec_each(const struct object, file, files) {
        struct object *copy = arena_dup(arena, file, sizeof(*file));

        copy->loaded = true;
        vec_push(arena, &loaded, copy);
    }
    process->loaded = loaded;
}

/* LD_PRELOAD is how people mend such failures by hand. */
static void add_preloads(struct cli *cli, struct process *process)
{
    struct vec names = text_split(cli->machine->arena, getenv("LD_PRELOAD"), ": "), files = {0};

    vec_each(const char, name, &names) {
        const struct object *file =
            strchr(name, '/') ? machine_object(cli->machine, name)
            : *name ? loader_find(cli->machine, process, &process->variable_dirs, true, name)
                    : NULL;

        if (file && file->status == ELF_OK)
            vec_push(cli->machine->arena, &files, file);
    }
    context_add_objects(cli, process, &files);
}

static struct process *imagine(struct cli *cli, const char *program)
{
    struct machine *machine = cli->machine;
    struct arena *arena = machine->arena;
    struct process *process = arena_new(arena, struct process);
    const char *real = program ? text_copy(arena, context_resolved(cli, program)) : NULL;
    struct object *object = real ? machine_object(machine, real) : NULL;
    const char *variable = getenv("LD_LIBRARY_PATH");
    struct vec unused = {0};

    /* The system directories are built into glibc, and are the same for this process. */
    loader_ask(arena, dlopen(NULL, RTLD_LAZY), &unused, &process->system_dirs);
    if (program)
        vec_add(arena, &process->programs, text_copy(arena, program));
    if (object)
        vec_add(arena, &process->programs, object->path);
    process->executable = object && object->status == ELF_OK ? object : NULL;
    process->executable_stack = object && object->elf->executable_stack;
    if (object && object->elf->rpath)
        process->program_dirs = *loader_own_dirs(machine, process, object);
    loader_split(machine, process, object, program ? map_get(&cli->launched, program) : NULL,
                 &process->variable_dirs);
    loader_split(machine, process, object,
                 variable ? text_replace(arena, variable, ";", ":") : NULL,
                 &process->variable_dirs);
    add_preloads(cli, process);
    return process;
}

struct process context_process(struct cli *cli, const char *program)
{
    const struct process *process = map_get(&cli->processes, program ? program : "");

    if (!process) {
        process = imagine(cli, program);
        *map_slot(cli->machine->arena, &cli->processes, program ? program : "") = (void *)process;
    }
    return *process;
}

void context_add_loaded(struct cli *cli, struct process *process, const struct plan *plan)
{
    struct vec files = {0};

    vec_each(const struct node, node, &plan->closure->nodes)
        if (!node->object->loaded && !node->via->part)
            vec_push(cli->machine->arena, &files, node->object);
    context_add_objects(cli, process, &files);
}

struct request context_load(const struct process *process, const struct object *file)
{
    bool starts = file->elf->executable;

    /* An executable's $ORIGIN is where it really is, a library's where it was opened. */
    return (struct request){
        .name = starts ? process->programs.at[process->programs.n - 1] : file->path,
        .starts = starts,
        .strictness = REPORT_EVERYTHING,
    };
}

struct request context_open(struct cli *cli, const struct process *process, const char *name,
                            struct object *caller)
{
    if (caller && caller->elf->executable)
        caller = machine_object(cli->machine, process->programs.at[process->programs.n - 1]);
    return (struct request){
        .name = name,
        .caller = caller,
        .dirs = loader_dirs_for(cli->machine, process, caller, NULL),
        .strictness = REPORT_EVERYTHING,
    };
}

const struct plan *context_plan(struct cli *cli, const char *name, enum strictness strictness)
{
    struct process process = context_process(cli, context_python(cli));
    struct request request = context_open(cli, &process, name, NULL);

    request.strictness = strictness;
    return plan_make(cli->machine, &process, &request);
}

void context_launch(struct cli *cli, const char *program, const char *library_path)
{
    *map_slot(cli->arena, &cli->launched, program) = text_copy(cli->arena, library_path);
    cli->processes = (struct map){0};
}

void context_hide(struct cli *cli, const char *path)
{
    vec_push(cli->arena, &cli->hidden, path);
    machine_hide(cli->machine, path);
}

void context_forget(struct cli *cli)
{
    struct machine before = *cli->machine;

    arena_free(before.arena);
    machine_init(cli->machine, before.arena, before.packages);
    cli->machine->assumed_driver = before.assumed_driver;
    cli->processes = (struct map){0};
    vec_each(const char, path, &cli->hidden)
        machine_hide(cli->machine, path);
}

const char *context_library(struct cli *cli, const char *name)
{
    const char *self = context_self(cli);

    if (!self)
        return NULL;

    const char *dir = path_dir(cli->arena, self), *beside = path_join(cli->arena, dir, name);
    const char *installed = text_format(cli->arena, "%s/" LIBDIR_FROM_BINDIR "/%s", dir, name);

    if (fs_exists(cli->arena, beside))
        return beside;
    return fs_exists(cli->arena, installed) ? context_resolved(cli, installed) : NULL;
}

const char *context_shim(struct cli *cli)
{
    const char *shim = context_library(cli, SHIM_LIBRARY);

    if (!shim)
        output_error(cli,
                     SHIM_LIBRARY " is neither beside this command nor in its library directory");
    return shim;
}

const char *context_command_word(struct cli *cli)
{
    if (!cli->command_word) {
        const char *self = context_self(cli), *found = context_which(cli, "cudashim");
        bool on_path = !self || (found && fs_same(cli->arena, found, self));

        cli->command_word = on_path ? "cudashim" : text_quote(cli->arena, self);
    }
    return cli->command_word;
}
