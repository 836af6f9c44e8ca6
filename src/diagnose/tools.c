#include "diagnose/diagnose.h"

#include <stdlib.h>

static bool has(struct machine *machine, const char *dir, const char *name)
{
    return machine_has(machine, path_join(machine->arena, dir, name));
}

/* Debian and others make pip refuse to touch the system's Python without an option. */
static bool is_externally_managed(struct machine *machine, const struct python *python)
{
    return !python->settings && python->name &&
           has(machine, python->prefix,
               text_format(machine->arena, "lib/%s/EXTERNALLY-MANAGED", python->name));
}

const char *tools_pip(struct machine *machine, const struct process *process, const char *verb,
                      const char *arguments)
{
    struct arena *arena = machine->arena;
    struct python python = environment_python(machine, &process->programs);
    const char *word = python.interpreter ? text_quote(arena, python.interpreter) : NULL;

    if (environment_setting(arena, &python, "uv"))
        return text_format(arena, "uv pip %s %s --python %s", verb, arguments, word);

    const char *rest =
        text_format(arena, "%s %s%s%s", verb, streq(verb, "uninstall") ? "--yes " : "", arguments,
                    is_externally_managed(machine, &python) ? " --break-system-packages" : "");

    if (!word)
        return text_format(arena, "pip %s", rest);
    if (python.settings && !has(machine, python.prefix, "bin/pip"))
        return text_format(arena, "PIP_PYTHON=%s pip %s", word, rest);
    return text_format(arena, "%s -m pip %s", word, rest);
}

const char *tools_reinstall(struct machine *machine, const struct process *process,
                            const char *requirement)
{
    return tools_pip(machine, process, "install",
                     text_format(machine->arena, "%s --no-deps --force-reinstall",
                                 text_quote(machine->arena, requirement)));
}

const char *tools_upgrade(struct machine *machine, const struct process *process, const char *name,
                          const char *requirements)
{
    struct arena *arena = machine->arena;
    struct python python = environment_python(machine, &process->programs);
    const char *project = python.settings ? path_dir(arena, python.prefix) : NULL;

    /* A project's next sync would undo what was installed behind its back. */
    if (project && has(machine, project, "uv.lock"))
        return text_format(arena, "uv add --project %s --upgrade-package %s %s",
                           text_quote(arena, project), name, requirements);
    if (project && has(machine, project, "poetry.lock"))
        return text_format(arena, "poetry -C %s add %s", text_quote(arena, project), requirements);
    /* Unlike pip's, uv's --upgrade would take the newest of every dependency too. */
    if (environment_setting(arena, &python, "uv"))
        return tools_pip(machine, process, "install",
                         text_format(arena, "--upgrade-package %s %s", name, requirements));
    return tools_pip(machine, process, "install", text_format(arena, "--upgrade %s", requirements));
}

const char *tools_conda(struct arena *arena, const char *prefix, const char *arguments)
{
    const char *pixi = strstr(prefix, "/.pixi/envs/"), *mamba = getenv("MAMBA_EXE");
    const char *tool = "conda";

    if (pixi)
        return text_format(arena, "pixi add --manifest-path %s %s",
                           text_quote(arena, text_slice(arena, prefix, (size_t)(pixi - prefix))),
                           arguments);
    if (mamba && *mamba)
        tool = streq(path_base(mamba), "micromamba") ? "micromamba" : "mamba";
    return text_format(arena, "%s install %s -c conda-forge -p %s", tool, arguments,
                       text_quote(arena, prefix));
}

const struct package *tools_conda_owner(struct machine *machine, const struct package *package)
{
    struct arena *arena = machine->arena;

    if (package->build)
        return package;

    const char *installer = fs_head(arena, path_join(arena, package->info, "INSTALLER"));
    const char *prefix = environment_prefix_of(arena, package->info);

    if (!installer || !text_after(installer, "conda"))
        return NULL;
    vec_each(const struct owned_file, file,
             packages_files(machine->packages, (struct package *)package))
        vec_each(struct package, owner, packages_in(machine->packages, prefix))
            if (packages_file(machine->packages, owner,
                              path_join(arena, package->root, file->path)))
                return owner;
    return NULL;
}
