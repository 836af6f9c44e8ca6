#include "plan/planner.h"

struct installed {
    const struct framework *framework;
    struct object *library;
};

static bool makes_the_request(const struct situation *s, const struct installed *installed)
{
    const char *site = environment_site_of(s->arena, installed->library->path);
    const char *dir = site ? path_join(s->arena, site, installed->framework->name)
                           : path_dir(s->arena, installed->library->path);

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

    table_each(framework, table_frameworks) {
        struct installed one = {framework,
                                extension_framework_among(framework, &p->s->process->loaded)};

        vec_each(const struct site, site, &sites)
            if (!one.library)
                one.library = extension_framework_in(p->machine, framework, site->path);
        if (one.library && !makes_the_request(p->s, &one))
            vec_push(p->arena, found, arena_dup(p->arena, &one, sizeof(one)));
    }
    return p->frameworks = found;
}

static struct object *find_wheel(struct planner *p, const struct libname *name, unsigned cuda_major)
{
    struct copies copies = {
        .machine = p->machine,
        .process = p->s->process,
        .query = {.name = name, .skipped_tiers = ~TIERS_WHEELS},
    };

    for (const struct copy *copy; (copy = copies_next(&copies));)
        if (!copy->exposed && provenance_cuda_major(p->machine, copy->object) == cuda_major)
            return copy->object;
    return NULL;
}

/*
 * After its first library, PyTorch opens its wheels by path. It tries nvidia/COMPONENT/lib before
 * nvidia/cu13/lib, so it takes CUDA 12's cuSPARSE if that is installed beside its own.
 */
static struct object *opened_by_path(struct planner *p, const struct installed *installed,
                                     const struct libname *name, const struct object *found)
{
    const char *site = environment_site_of(p->arena, found->path);

    if (!site || !installed->framework->first || !name->library->wheel_dirs)
        return NULL;

    const char *dir = path_join(p->arena, site, table_text(name->library->wheel_dirs));
    struct object *wheel = machine_object(p->machine, path_join(p->arena, dir, name->soname));
    const struct object *first =
        wheel && wheel->elf != found->elf
            ? machine_valid_object(
                  p->machine, path_join(p->arena, site, table_text(installed->framework->first)))
            : NULL;

    return first && !vec_has(&first->elf->needed, name->soname) ? wheel : NULL;
}

static struct object *find_file(struct planner *p, const struct installed *installed,
                                const struct libname *name)
{
    struct machine *machine = p->machine;
    const struct process *process = p->s->process;
    unsigned cuda_major = provenance_built_for(machine, installed->library);

    if (!(catalog_cuda_majors(machine, name) & cuda_major_bit(cuda_major)) ||
        driver_objection(machine, process, cuda_major, SOME_GPU))
        return NULL;

    struct vec dirs = loader_dirs_for(machine, process, installed->library, NULL);
    struct object *found = loader_find(machine, process, &dirs, true, name->soname);
    bool takes_found = found && (vec_has(&dirs, path_dir(p->arena, found->path)) ||
                                 vec_has(&installed->library->elf->needed, name->soname));
    struct object *wheel = NULL;

    if (takes_found)
        wheel = opened_by_path(p, installed, name, found);
    else if (installed->framework->first) /* Its other wheels find it, or it looks in sys.path. */
        wheel = find_wheel(p, name, cuda_major);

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
    vec_each(const struct installed, installed, frameworks(p))
        if (!copy->file)
            *copy = (struct framework_copy){find_file(p, installed, name), installed->library};
    return *copy;
}

bool framework_is_displaced(struct planner *p, const char *name, const struct object *object)
{
    const struct object *file = framework_copy(p, catalog_name(p->machine, name)).file;

    return file && file->elf != object->elf && !loader_loaded(p->s->process, name, false);
}
