#include "plan/remedy.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/hosts.h"
#include "plan/evidence.h"
#include "search/driver.h"
#include "search/environment.h"
#include "search/loader.h"
#include "search/provenance.h"

static struct remedy *add(const struct situation *s, struct vec *remedies, enum remedy_kind kind,
                          const char *name, const char *value)
{
    struct remedy *remedy =
        arena_make(s->arena, struct remedy, .kind = kind, .name = name, .value = value);

    vec_push(s->arena, remedies, remedy);
    return remedy;
}

/* The generation to install for, or 0. */
static unsigned wanted_generation(const struct situation *s, const struct refusal *refusal)
{
    const struct libname *name = refusal->install;
    uint64_t among = catalog_is_link_name(name) ? ALL_GENERATIONS
                                                : catalog_generations(&s->machine->catalog, name);
    struct object *similar = refusal->problem.found ? refusal->problem.found : refusal->candidate;
    unsigned generation =
        refusal->install_for ? provenance_generation(s->machine, refusal->install_for) : 0;

    if (!generation)
        generation = evidence_generation(s, refusal->problem.edge, name->library, among);
    return generation || !similar ? generation : provenance_generation(s->machine, similar);
}

static bool is_in_container(struct machine *machine)
{
    const struct vec *marks = machine_places(machine, "container");

    vec_each(const char, mark, marks)
        if (machine_has(machine, mark))
            return true;
    return secure_getenv("NVIDIA_DRIVER_CAPABILITIES") || secure_getenv("NVIDIA_VISIBLE_DEVICES");
}

/* A container gets only those of the driver's libraries that it asks for. */
static void add_capability(const struct situation *s, const struct library *library,
                           struct vec *remedies)
{
    const char *capability = builtin_value(s->arena, library->section, "capability");
    const char *given = secure_getenv("NVIDIA_DRIVER_CAPABILITIES");

    given = given && *given ? given : "compute,utility";
    if (capability && !strstr(given, capability) && !strstr(given, "all") &&
        is_in_container(s->machine) && driver_is_present(s->machine, s->process))
        add(s, remedies, REMEDY_CAPABILITY, library->stem,
            text_format(s->arena, "%s,%s", given, capability));
}

static bool is_in_store(struct machine *machine, const struct object *copy)
{
    const char *store = environment_store(machine);

    return copy && store && path_below(copy->path, path_join(machine->arena, store, STORE_WHEELS));
}

/* Then an older generation's build of the library would not help. */
static bool links_too_new(const struct situation *s, const struct refusal *refusal,
                          unsigned generation)
{
    const struct object *asker = refusal->asker.object;

    return asker && generation &&
           generation == generation_only(provenance_of_sonames(s->machine, &asker->elf->needed)) &&
           driver_objection(s->machine, s->process, generation, SOME_GPU);
}

static void add_fetch(const struct situation *s, const struct refusal *refusal,
                      struct vec *remedies)
{
    const struct libname *name = refusal->install;
    struct object *candidate = refusal->candidate;
    bool same_library = candidate && object_name(s->machine, candidate)->library == name->library;
    bool same_soname =
        same_library && streq(object_name(s->machine, candidate)->soname, name->soname);
    struct wanted wanted = {
        .name = name,
        .generation = wanted_generation(s, refusal),
        .minimum = refusal->minimum,
        .found = refusal->install_for ? NULL : refusal->problem.found,
        .near = same_library && !same_soname ? candidate : NULL,
        .asker = refusal->asker.path,
    };
    struct remedy remedy = {.kind = REMEDY_FETCH, .name = name->soname};

    if (links_too_new(s, refusal, wanted.generation) ||
        !installer_plan(s->machine, s->process, &wanted, &remedy.installer, &remedy.fetch)) {
        if (driver_objection(s->machine, s->process, wanted.generation, SOME_GPU))
            add(s, remedies, REMEDY_DRIVER, NULL, driver_needed(s->machine, wanted.generation));
        return;
    }
    /* What has been fetched once and lost would lose again. */
    if (same_soname && is_in_store(s->machine, candidate) && candidate->status == ELF_OK &&
        remedy.fetch.requirement &&
        strstr(candidate->path, installer_dir_name(s->arena, remedy.fetch.requirement)))
        return;
    vec_push(s->arena, remedies, arena_dup(s->arena, &remedy, sizeof(remedy)));
}

void remedy_add_matching_build(const struct situation *s, struct object *extension,
                               struct object *host, struct vec *remedies)
{
    struct arena *arena = s->arena;
    const struct package *own = packages_owner(s->machine->packages, extension->path);
    const struct package *hosts = packages_owner(s->machine->packages, host->path);

    if (!own || !hosts || own == hosts)
        return;
    /* A name with a generation in it is another package in each. */
    if (provenance_of_name(own->name)) {
        add(s, remedies, REMEDY_OTHER_BUILD, own->name,
            text_format(arena, "%s %s and CUDA %u", hosts->name, hosts->version,
                        provenance_built_for(s->machine, host)));
        return;
    }

    const char *follows = builtin_value(arena, hosts_package_traits(arena, own->name), "follows");
    struct vec numbers = text_split(arena, hosts->version, ".");
    struct remedy *remedy = add(s, remedies, REMEDY_REPLACE, own->name, own->name);

    if (follows && numbers.n > 1 && version_compare(own->version, hosts->version) > 0)
        remedy->value = text_format(arena, "%s==%s.%s.*", own->name, (char *)numbers.at[0],
                                    (char *)numbers.at[1]);
    remedy->keep = text_format(arena, "%s==%s", hosts->name, hosts->version);
    remedy->installer = installer_of(s->machine, s->process);
    remedy->installer.conda = own->build && hosts->build ? own->root : NULL;
}

static void add_unlisting(const struct situation *s, const struct object *found,
                          struct vec *remedies)
{
    const char *dir = path_dir(s->arena, found->path);
    struct vec rest = {0};

    vec_each(const char, other, &s->process->variable_dirs)
        if (!streq(other, dir))
            vec_push(s->arena, &rest, other);
    if (rest.n < s->process->variable_dirs.n)
        add(s, remedies, REMEDY_LIBRARY_PATH, dir, text_join(s->arena, &rest, ":"));
    else if (!vec_has(&s->process->system_dirs, dir))
        add(s, remedies, REMEDY_UNLIST, dir, NULL);
}

void remedy_add_for_found(const struct situation *s, const struct problem *problem,
                          struct vec *remedies)
{
    struct object *found = problem->found;
    const struct edge *root = problem->edge;

    while (root->from)
        root = root->from->via;
    if (!found)
        return;
    if (problem->kind == PROBLEM_WRONG_FILE)
        add_unlisting(s, found, remedies);
    else if (alias_target(found->elf) && !found->loaded)
        add(s, remedies, REMEDY_LINK, path_dir(s->arena, found->path),
            *root->name == '/'   ? root->name
            : s->request->caller ? s->request->caller->path
                                 : NULL);
    else if (problem->kind == PROBLEM_UNLOADABLE && found->status == ELF_OK &&
             loader_refuses_stack(found))
        add(s, remedies, REMEDY_STACK, found->path, NULL);
}

void remedy_add_for_refusal(const struct plan *plan, const struct refusal *refusal,
                            struct vec *remedies)
{
    const struct situation *s = plan->situation;
    const struct problem *problem = &refusal->problem;
    const struct library *library = refusal->install ? refusal->install->library : NULL;
    size_t before = remedies->n;

    if (problem->host) {
        remedy_add_matching_build(
            s, problem->kind == PROBLEM_HOST_HANDLE ? refusal->asker.object : problem->found,
            problem->host, remedies);
        return;
    }
    if (refusal->newer)
        add(s, remedies, REMEDY_LOAD_FIRST, object_real_path(refusal->newer), NULL);
    else if (library && library->driver && !problem->found)
        add_capability(s, library, remedies);
    else if (library && !library->driver && (!problem->loads || problem->kind <= PROBLEM_TOO_OLD))
        add_fetch(s, refusal, remedies);
    if (problem->kind != PROBLEM_UNLOADABLE || remedies->n == before)
        remedy_add_for_found(s, problem, remedies);

    bool has_other = remedies->n > before;

    if (refusal->rule)
        add(s, remedies, REMEDY_RULE, problem->edge->name,
            text_format(s->arena, "use = %s", refusal->rule))
            ->alternative = has_other;
}

struct vec remedy_list(const struct plan *plan)
{
    struct vec remedies = {0};

    vec_each(const struct refusal, refusal, &plan->refusals)
        remedy_add_for_refusal(plan, refusal, &remedies);
    return remedies;
}

enum {
    STRING_COUNT = 8
};

static void list_strings(struct remedy *remedy, const char **strings[STRING_COUNT])
{
    const char **all[STRING_COUNT] = {
        &remedy->name,
        &remedy->value,
        &remedy->keep,
        &remedy->fetch.aside,
        &remedy->fetch.conda,
        &remedy->fetch.requirement,
        &remedy->installer.conda,
        &remedy->installer.python,
    };

    memcpy(strings, all, sizeof(all));
}

const char *remedy_key(struct arena *arena, const struct remedy *remedy)
{
    struct remedy copy = *remedy;
    const char **strings[STRING_COUNT];
    struct vec parts = vec_of(arena, text_format(arena, "%d %d %d %d %d", remedy->kind,
                                                 remedy->alternative, remedy->installer.kind,
                                                 remedy->fetch.reinstall, remedy->fetch.in_place));

    list_strings(&copy, strings);
    for (size_t i = 0; i < STRING_COUNT; i++)
        vec_push(arena, &parts, *strings[i] ? *strings[i] : "");
    return text_join(arena, &parts, "\n");
}

struct remedy *remedy_copy(struct arena *arena, const struct remedy *remedy)
{
    struct remedy *copy = arena_dup(arena, remedy, sizeof(*remedy));
    const char **strings[STRING_COUNT];

    list_strings(copy, strings);
    for (size_t i = 0; i < STRING_COUNT; i++)
        *strings[i] = text_copy(arena, *strings[i]);
    return copy;
}
