#include "diagnose/scan.h"

#include <errno.h>
#include <unistd.h>

struct walker {
    struct cli *cli;
    struct files *files;
    struct map skipped_suffixes;
    const char *top;
    bool in_link;
    struct vec earlier_sites; /* whose Python packages hide those of `top` */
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

/* Nearly all files have one of a few suffixes, and need no stat to be ruled out. */
static bool may_be_elf(struct walker *w, const char *name)
{
    const char *suffix = strrchr(name, '.');

    return !suffix || !map_get(&w->skipped_suffixes, suffix + 1);
}

static bool holds_no_code(const char *dir)
{
    return streq(dir, "__pycache__") || streq(dir, "include") || streq(dir, "stubs") ||
           streq(dir, "pkgs") || streq(dir, ENVIRONMENT_STORE);
}

static bool is_program(struct arena *arena, const char *path)
{
    struct stat status;

    return fs_stat(arena, path, &status) && S_ISREG(status.st_mode) && (status.st_mode & S_IXUSR);
}

/* `module` is the file that an import would read, as a path below `dir`. */
static bool is_hidden(struct walker *w, struct arena *arena, const char *dir, const char *module)
{
    if (dir == w->top)
        vec_each(const char, site, &w->earlier_sites)
            if (fs_exists(arena, path_join(arena, site, module)))
                return true;
    return false;
}

/* No link to a directory is followed below another, so the walk ends. */
static void walk(struct walker *w, const char *dir)
{
    struct arena arena = {.parent = w->cli->arena}, *lasting = w->cli->arena;
    struct vec entries = fs_entries(&arena, dir), names = {0}, dirs = {0}, linked = {0};
    bool has_packages = false;
    struct stat status;

    output_progress(w->cli, dir);
    vec_each(const struct dirent64, entry, &entries) {
        const char *name = entry->d_name;
        bool is_dir =
            entry->d_type == DT_DIR ||
            (entry->d_type == DT_UNKNOWN && lstat(path_join(&arena, dir, name), &status) == 0 &&
             S_ISDIR(status.st_mode));

        /* Installers and developers link a package into a site from elsewhere. */
        if (entry->d_type == DT_LNK && text_ends(dir, "-packages") && !w->in_link &&
            fs_exists(&arena, text_format(&arena, "%s/%s/__init__.py", dir, name)))
            vec_push(&arena, &linked, name);
        else if (is_dir && (text_ends(name, ".dist-info") || streq(name, "conda-meta")))
            has_packages = true;
        else if (is_dir ? !holds_no_code(name) : may_be_elf(w, name))
            vec_push(&arena, is_dir ? &dirs : &names, name);
    }
    if (has_packages)
        vec_add(lasting, &w->files->sites, text_copy(lasting, dir));
    vec_sort(&names);
    vec_each(const char, name, &names)
        if ((is_library_name(name) || is_program(&arena, path_join(&arena, dir, name))) &&
            !is_hidden(w, &arena, dir, name))
            vec_push(lasting, &w->files->found, path_join(lasting, dir, name));
    vec_sort(&dirs);
    vec_each(const char, name, &dirs)
        if (!is_hidden(w, &arena, dir, path_join(&arena, name, "__init__.py")))
            walk(w, path_join(&arena, dir, name));
    vec_sort(&linked);
    vec_each(const char, name, &linked) {
        w->in_link = true;
        walk(w, path_join(&arena, dir, name));
        w->in_link = false;
    }
    arena_free(&arena);
}

static void add_directory(struct cli *cli, struct files *files, const char *path,
                          struct vec earlier_sites)
{
    char *dir = text_copy(cli->arena, fs_tidy(cli->arena, fs_absolute(cli->arena, path)));
    struct walker w = {cli, files, .top = dir, .earlier_sites = earlier_sites};

    for (size_t end = strlen(dir); end > 1 && dir[end - 1] == '/';)
        dir[--end] = '\0';
    list_each(suffix, places_data)
        *map_slot(cli->arena, &w.skipped_suffixes, suffix) = &w;
    walk(&w, dir);
}

static void add_environment_dir(struct cli *cli, struct files *files, const char *dir)
{
    vec_each(const char, earlier, &files->roots)
        if (fs_same(cli->arena, earlier, dir) || path_below(dir, earlier))
            return;
    if (fs_list(&cli->machine->fs, dir)->n) {
        add_directory(cli, files, dir, *cli->arguments ? (struct vec){0} : files->roots);
        vec_push(cli->arena, &files->roots, text_copy(cli->arena, dir));
    }
}

static bool links_cuda(struct machine *machine, struct object *file)
{
    vec_each(const char, name, &file->elf->needed)
        if (catalog_name(machine, name)->library)
            return !object_name(machine, file)->library;
    return false;
}

/* Its programs, and the libraries for CUDA that Python code may open by path. */
static void add_conda(struct cli *cli, struct files *files, const char *prefix)
{
    struct vec paths = {0};

    add_environment_dir(cli, files, path_join(cli->arena, prefix, "bin"));
    vec_add(cli->arena, &files->sites, prefix);
    fs_glob(&(struct fs){cli->arena}, prefix, "lib/*.so*", &paths);
    /*
     * Plugins lie in directories of their own, which only their packages' lists tell from Python's.
     */
    vec_each(struct package, package, packages_in(cli->machine->packages, prefix))
        if (package->build && strstr(package->build, "cuda"))
            vec_each(const struct owned_file, file, packages_files(cli->machine->packages, package))
                if (text_matches("lib*/*/*.so*", file->path) &&
                    !text_after(file->path, "lib/python"))
                    vec_push(cli->arena, &paths, path_join(cli->arena, prefix, file->path));
    vec_each(const char, path, &paths) {
        struct object *file = machine_valid_object(cli->machine, path);

        if (file && links_cuda(cli->machine, file))
            vec_push(cli->arena, &files->found, path);
    }
}

void files_add_environment(struct cli *cli, struct files *files)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec sites = environment_path(cli->machine, &process);
    struct python python = environment_python(cli->machine, &process.programs);
    struct vec condas = python.settings ? vec_of(cli->arena, environment_dir("CONDA_PREFIX"))
                                        : environment_condas(cli->machine, &process, NULL);

    vec_each(const struct site, site, &sites)
        add_environment_dir(cli, files, site->path);
    vec_each(const struct site, site, &sites) {
        struct vec projects = editable_read(cli->machine->packages, site->path);

        vec_each(const char, dir, &projects)
            add_environment_dir(cli, files, dir);
    }
    if (condas.n)
        add_conda(cli, files, text_copy(cli->arena, condas.at[0]));
}

bool files_add(struct cli *cli, struct files *files, const char *path)
{
    const char *argument = path,
               *command = fs_exists(cli->arena, path) ? NULL : cli_which(cli, path);
    struct stat status;

    vec_push(cli->arena, &files->roots, path);
    if (!strchr(path, '/') && is_library_name(path) && !fs_exists(cli->arena, path) &&
        (catalog_name(cli->machine, path)->library || cli->caller ||
         config_match(cli->arena, machine_config(cli->machine), path, NULL, NULL)->name)) {
        vec_add(cli->arena, &files->sonames, path);
        return true;
    }
    if (fs_stat(cli->arena, path, &status) && S_ISDIR(status.st_mode)) {
        if (access(path, R_OK | X_OK) != 0) {
            output_failure(cli, path, errno);
            return false;
        }
        add_directory(cli, files, path, (struct vec){0});
        /* The walk skips hidden directories. */
        if (fs_exists(cli->arena, path_join(cli->arena, path, ".venv/pyvenv.cfg")))
            add_directory(cli, files, path_join(cli->arena, path, ".venv"), (struct vec){0});
        return true;
    }
    path = command && !strchr(path, '/') ? command : path;

    const char *absolute = fs_absolute(cli->arena, path);
    const struct object *file = machine_object(cli->machine, absolute);

    if (file && (file->status == ELF_NOT_ELF || file->status == ELF_EMPTY) &&
        scripts_add(cli, files, absolute, argument))
        return true;
    if (!files_open(cli, path))
        return false;
    vec_add(cli->arena, &files->named, absolute);
    return true;
}
