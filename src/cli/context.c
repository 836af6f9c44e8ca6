#include "cli/cli.h"

#include <dlfcn.h>
#include <stdlib.h>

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

/* LD_PRELOAD is how people fix such failures by hand. */
static void add_preloads(struct cli *cli, struct process *process)
{
    struct vec names = text_split(cli->machine->arena, getenv("LD_PRELOAD"), ": "), files = {0};

    vec_each(const char, name, &names) {
        const struct object *file = NULL;

        if (strchr(name, '/'))
            file = machine_object(cli->machine, name);
        else if (*name)
            file = loader_find(cli->machine, process, &process->variable_dirs, true, name);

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
    const char *real = program ? text_copy(arena, cli_real_path(cli, program)) : NULL;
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
    struct process process = context_process(cli, interpreter_chosen(cli));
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

void context_assume_hardware(struct cli *cli)
{
    cli->machine->assumed_driver = cli->driver;
    cli->machine->reported_driver = cli->reported_driver;
    cli->machine->every_gpu_matters = cli->gpu;
    if (cli->gpus.n)
        cli->machine->gpus = &cli->gpus;
}

void context_forget(struct cli *cli)
{
    struct machine before = *cli->machine;

    arena_free(before.arena);
    machine_init(cli->machine, before.arena, before.packages);
    context_assume_hardware(cli);
    cli->processes = (struct map){0};
    vec_each(const char, path, &cli->hidden)
        machine_hide(cli->machine, path);
}
