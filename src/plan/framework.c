#include "plan/planner.h"

struct installed {
    const struct host *host;
    struct object *library;
};

static bool makes_the_request(const struct situation *s, const struct installed *framework)
{
    const char *site = environment_site_of(s->arena, framework->library->path);
    const char *dir = site ? path_join(s->arena, site, framework->host->name)
                           : path_dir(s->arena, framework->library->path);

    if (strchr(s->request->name, '/'))
        return path_below(s->request->name, dir);
    return s->request->caller && path_below(s->request->caller->path, dir);
}

/* Each struct installed that binds this request. */
static const struct vec *frameworks(struct planner *p)
{
    if (p->frameworks)
        return p->frameworks;

    struct vec *found = arena_new(p->arena, struct vec);
    struct vec sites = environment_path(p->machine, p->s->process);

    table_each(host, table_hosts) {
        struct installed framework = {host, extension_host_among(host, &p->s->process->loaded)};

        vec_each(const struct site, site, &sites)
            if (!framework.library)
                framework.library = extension_host_in(p->machine, host, site->path);
        if (framework.library && !makes_the_request(p->s, &framework))
            vec_push(p->arena, found, arena_dup(p->arena, &framework, sizeof(framework)));
    }
    return p->frameworks = found;
}

static struct object *find_wheel(struct planner *p, const struct libname *name, unsigned generation)
{
    struct copies copies = {
        .machine = p->machine,
        .process = p->s->process,
        .query = {.name = name, .skipped_tiers = ~TIERS_WHEELS},
    };

    for (const struct copy *copy; (copy = copies_next(&copies));)
        if (!copy->exposed && provenance_generation(p->machine, copy->object) == generation)
            return copy->object;
    return NULL;
}

/*
 * After its first library, PyTorch opens its wheels by path. It tries nvidia/COMPONENT/lib before
 * nvidia/cu13/lib, so it takes CUDA 12's cuSPARSE if that is installed beside its own.
 */
static struct object *opened_by_path(struct planner *p, const struct installed *framework,
                                     const struct libname *name, const struct object *found)
{
    const char *site = environment_site_of(p->arena, found->path);

    if (!site || !framework->host->first || !name->library->wheel_dirs)
        return NULL;

    const char *dir = path_join(p->arena, site, table_text(name->library->wheel_dirs));
    struct object *wheel = machine_object(p->machine, path_join(p->arena, dir, name->soname));
    const struct object *first =
        wheel && wheel->elf != found->elf
            ? machine_sound_object(p->machine,
                                   path_join(p->arena, site, table_text(framework->host->first)))
            : NULL;

    return first && !vec_has(&first->elf->needed, name->soname) ? wheel : NULL;
}

static struct object *find_file(struct planner *p, const struct installed *framework,
                                const struct libname *name)
{
    struct machine *machine = p->machine;
    const struct process *process = p->s->process;
    unsigned generation = provenance_built_for(machine, framework->library);

    if (!(catalog_generations(machine, name) & generation_bit(generation)) ||
        driver_objection(machine, process, generation, SOME_GPU))
        return NULL;

    struct vec dirs = loader_dirs_for(machine, process, framework->library, NULL);
    struct object *found = loader_find(machine, process, &dirs, true, name->soname);
    bool takes_found = found && (vec_has(&dirs, path_dir(p->arena, found->path)) ||
                                 vec_has(&framework->library->elf->needed, name->soname));
    struct object *wheel = NULL;

    if (takes_found)
        wheel = opened_by_path(p, framework, name, found);
    else if (framework->host->first) /* Its other wheels find it, or it looks in sys.path. */
        wheel = find_wheel(p, name, generation);

    struct object *file = wheel ? wheel : found;

    enum flaw_kind flaw = file ? judge_copy(machine, process, file, SOME_GPU).kind : FLAW_NONE;

    /* The framework still loads a release that has dropped the GPU, and may never call it. */
    return flaw == FLAW_NONE || flaw == FLAW_DROPS_GPU ? file : NULL;
}

struct framework_copy framework_copy(struct planner *p, const struct libname *name)
{
    if (!name->library || name->hashed || !*name->version ||
        !list_matches(places_framework, name->stem))
        return (struct framework_copy){0};

    struct framework_copy *copy = map_get(&p->framework_copies, name->soname);

    if (copy)
        return *copy;
    copy = arena_new(p->arena, struct framework_copy);
    *map_slot(p->arena, &p->framework_copies, name->soname) = copy;
    vec_each(const struct installed, framework, frameworks(p))
        if (!copy->file)
            *copy = (struct framework_copy){find_file(p, framework, name), framework->library};
    return *copy;
}

bool framework_is_displaced(struct planner *p, const char *name, const struct object *object)
{
    const struct object *file = framework_copy(p, catalog_name(p->machine, name)).file;

    return file && file->elf != object->elf && !loader_loaded(p->s->process, name, false);
}
