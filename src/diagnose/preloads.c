#include "diagnose/scan.h"

void preloads_add_file(struct cli *cli, struct environment *environment, struct object *file,
                       const char *path)
{
    const struct libname *name = object_name(cli->machine, file);
    struct map *map =
        name->library && !name->hashed ? &environment->wheels : &environment->libraries;

    vec_push(cli->arena, &environment->paths, path);
    if (!file->elf->executable)
        *map_slot(cli->arena, map, name->full) = (void *)path;
}

/* Whether the package's top-level code looks into NVIDIA's wheels, and opens libraries. */
static bool loads_libraries_itself(struct cli *cli, struct package *package)
{
    enum {
        LARGEST = 1 << 20
    };
    struct arena *arena = cli->machine->arena;
    struct fs_file code;

    vec_each(const struct owned_file, file, packages_files(cli->machine->packages, package))
        if (streq(strchrnul(file->path, '/'), "/__init__.py") &&
            fs_read(arena, path_join(arena, package->root, file->path), LARGEST, &code) &&
            strstr(code.data, "nvidia") && strstr(code.data, "CDLL(") && !strstr(code.data, "def "))
            return true;
    return false;
}

/* By soname, the libraries in the wheels that the package requires; all if it finds them itself. */
static const struct map *required_wheels(struct cli *cli, struct environment *environment,
                                         struct package *package)
{
    struct machine *machine = cli->machine;
    const struct vec *requirements = packages_requirements(machine->packages, package);
    struct map *wheels = arena_new(machine->arena, struct map);

    if (package_traits(package)->finds)
        return &environment->wheels;
    vec_each(const struct requirement, requirement, requirements) {
        struct package *wheel = packages_named(machine->packages, package->root, requirement->name);

        if (!wheel || (requirement->optional && !loads_libraries_itself(cli, package)))
            continue;
        if (package_traits(wheel)->finder)
            return &environment->wheels;
        if (!catalog_wheel(machine, wheel->name).n)
            continue;

        const struct vec *files = packages_files(machine->packages, wheel);

        vec_each(const struct owned_file, file, files)
            *map_slot(machine->arena, wheels, path_base(file->path)) =
                path_join(machine->arena, wheel->root, file->path);
    }
    return wheels;
}

struct process preloads_process(struct cli *cli, struct preloads *preloads,
                                struct environment *environment, struct package *package,
                                const struct imported *framework)
{
    struct arena *arena = cli->machine->arena;
    struct process process =
        framework ? framework->process : context_process(cli, environment->interpreter);

    process.assumed = vec_of(arena, &environment->libraries);
    /* Only a scan of the whole environment shows what else could define an import. */
    process.fully_known = package && environment->paths.n;
    process.neighbours = &environment->paths;
    if (package) {
        const struct map *wheels = map_get(&preloads->processes, package->info);

        if (!wheels) {
            wheels = required_wheels(cli, environment, package);
            *map_slot(arena, &preloads->processes, package->info) = (void *)wheels;
        }
        vec_push(arena, &process.assumed, wheels);
    }
    return process;
}

/* A copy in one of the framework's wheels that lacks something, or NULL. */
static struct object *lacking_wheel(struct cli *cli, const struct plan *plan)
{
    struct vec problems = {0};

    vec_each(const struct remap, remap, &plan->remaps)
        vec_push(cli->machine->arena, &problems, &remap->problem);
    vec_each(const struct load_error, error, &plan->errors)
        vec_push(cli->machine->arena, &problems, &error->problem);
    vec_each(const struct problem, problem, &problems)
        if (problem->kind == PROBLEM_LACKING && !problem->found->loaded &&
            environment_site_of(cli->machine->arena, problem->found->path))
            return problem->found;
    return NULL;
}

/* Returns whether the file exists. An `eager` framework loads its wheels before any rescue. */
static bool load(struct cli *cli, struct imported *imported, const char *path, bool eager)
{
    const struct object *file = machine_object(cli->machine, path);

    if (!file)
        return false;

    struct request request = context_load(&imported->process, file);

    request.driver_later = true;

    const struct plan *plan = plan_make(cli->machine, &imported->process, &request);

    for (const struct object *wheel; eager && (wheel = lacking_wheel(cli, plan));) {
        struct vec wheels = vec_of(cli->machine->arena, wheel);

        context_add_objects(cli, &imported->process, &wheels);
        plan = plan_make(cli->machine, &imported->process, &request);
    }
    if (!plan->root->to || !plan->root->to->object->loaded)
        vec_push(cli->machine->arena, &imported->plans, plan);
    context_add_loaded(cli, &imported->process, plan);
    return true;
}

/* Returns NULL if the framework is not installed in `site`. */
static struct imported *import(struct cli *cli, struct preloads *preloads,
                               struct environment *environment, const struct framework *framework,
                               const char *site)
{
    struct machine *machine = cli->machine;
    struct arena *arena = machine->arena;
    const char *dir = path_dir(arena, path_join(arena, site, table_text(framework->libraries)));
    struct object *library = extension_framework_in(machine, framework, site);

    list_each(name, table_text(framework->links))
        if (!library && machine_has(machine, dir))
            library = machine_valid_object(machine, path_join(arena, dir, name));
    if (!library)
        return NULL;

    struct imported *imported = arena_make(arena, struct imported, framework, library,
                                           packages_owner(machine->packages, library->path));

    imported->process = preloads_process(cli, preloads, environment, imported->package, NULL);

    bool has_first =
        framework->first &&
        load(cli, imported, path_join(arena, site, table_text(framework->first)), false);

    list_each(name, table_text(framework->links))
        load(cli, imported, path_join(arena, dir, name), has_first);
    return imported;
}

static const struct imported *find_framework(struct cli *cli, struct preloads *preloads,
                                             struct environment *environment,
                                             const struct framework *framework,
                                             const char *own_site)
{
    static const struct imported none;
    struct arena *arena = cli->machine->arena;
    const char *key =
        text_format(arena, "%p %s %s", (void *)environment, framework->name, own_site);
    const struct imported *imported = map_get(&preloads->frameworks, key);

    if (!imported) {
        struct process process = context_process(cli, environment->interpreter);
        struct vec sites = environment_path(cli->machine, &process);

        imported = *own_site ? import(cli, preloads, environment, framework, own_site) : NULL;
        vec_each(const struct site, site, &sites)
            if (!imported && !streq(site->path, own_site))
                imported = import(cli, preloads, environment, framework, site->path);
        imported = imported ? imported : &none;
        *map_slot(arena, &preloads->frameworks, key) = (void *)imported;
    }
    return imported->framework ? imported : NULL;
}

const struct imported *preloads_framework(struct cli *cli, struct preloads *preloads,
                                          struct environment *environment,
                                          const struct object *file, struct package *package)
{
    const struct framework *linked = file ? extension_of(file) : NULL;
    const char *site = file ? environment_site_of(cli->machine->arena, file->path) : NULL;

    if (package && !package->build)
        site = package->root;

    if (linked)
        return find_framework(cli, preloads, environment, linked, site ? site : "");
    table_each(framework, table_frameworks) {
        const struct imported *imported =
            package && framework->links
                ? find_framework(cli, preloads, environment, framework, site ? site : "")
                : NULL;

        if (imported && imported->package &&
            (imported->package == package ||
             packages_requires(cli->machine->packages, package, imported->package->name)))
            return imported;
    }
    return NULL;
}
