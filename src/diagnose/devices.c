#include "diagnose/diagnose.h"

/* The device code of one group. */
struct device_code {
    struct group *group;
    uint64_t size, *serving; /* in all, and for each GPU in the files that serve it */
    uint64_t largest;
    const char *path, *targets; /* of the largest file */
    const char *interpreter;
    bool of_framework; /* only the framework's own library counts, which every user of it runs */
};

static bool is_framework_library(struct arena *arena, struct object *file)
{
    struct vec alone = vec_of(arena, file);

    table_each(framework, table_frameworks)
        if (extension_framework_among(framework, &alone))
            return true;
    return false;
}

static void add_code(struct findings *findings, const struct subject *subject, struct group *group,
                     struct object *file, const struct kernels *kernels)
{
    struct arena *arena = findings->cli->arena;
    size_t gpu_count = gpus_of(findings->cli->machine)->n;
    /* Files that belong to no package and are named one by one are judged one by one. */
    void **slot =
        map_slot(arena, &findings->code_by_owner,
                 group->package || !subject->named ? text_format(arena, "%p", (void *)group)
                                                   : subject->path);

    if (!*slot) {
        *slot = arena_make(arena, struct device_code, group,
                           .serving = arena_alloc(arena, gpu_count * sizeof(uint64_t)),
                           .interpreter = subject->environment->interpreter);
        vec_push(arena, &findings->device_code, *slot);
    }

    struct device_code *code = *slot;

    if (code->of_framework)
        return;
    code->of_framework = is_framework_library(findings->cli->machine->arena, file);
    if (code->of_framework) {
        code->size = code->largest = 0;
        memset(code->serving, 0, gpu_count * sizeof(uint64_t));
    }
    code->size += kernels->size;
    for (size_t i = 0; i < gpu_count; i++)
        code->serving[i] += kernels->serves[i] ? kernels->size : 0;
    if (kernels->size > code->largest) {
        code->largest = kernels->size;
        code->path = text_copy(arena, file->path);
        code->targets = text_join(arena, &kernels->targets, ", ");
    }
}

/* The CUDA major of a runtime that is linked in, as nvcc does by default; or 0. */
static unsigned static_runtime(struct machine *machine, struct object *file)
{
    if (!elf_imports_name(file->elf, "dlopen") ||
        elf_imports_name(file->elf, "__cudaRegisterFatBinary"))
        return 0;
    /* It holds the names of all the functions that it has ever had. */
    return abi_newest_cuda_major(machine, catalog_runtime(),
                                 &mentions_of(machine, file)->functions);
}

void devices_observe(struct findings *findings, struct unit *unit, const struct subject *subject)
{
    struct cli *cli = findings->cli;
    const struct situation *s = subject->plan->situation;

    vec_each(const struct node, node, &subject->plan->closure->nodes) {
        struct object *file = node->object;

        if (file->loaded || object_name(s->machine, file)->library ||
            vec_has(&s->process->system_dirs, path_dir(s->arena, file->path)))
            continue;

        void **seen = map_slot(cli->arena, &findings->code_seen, file->identity);
        struct kernels kernels = *seen && !subject->named
                                     ? (struct kernels){0}
                                     : kernels_of(s->machine, s->process, file);

        *seen = findings;
        if (!kernels.size)
            continue;

        struct package *owner =
            node->via->from ? packages_owner(s->machine->packages, fs_tidy(s->arena, file->path))
                            : NULL;
        struct group *group = owner ? findings_group(findings, owner, file->path) : unit->group;
        unsigned cuda_major = static_runtime(s->machine, file);
        const char *objection = driver_objection(s->machine, s->process, cuda_major, SOME_GPU);

        add_code(findings, subject, group, file, &kernels);
        group->uses_cuda = true;
        unit->cuda_major = unit->cuda_major ? unit->cuda_major : cuda_major;
        if (!objection)
            continue;

        struct vec remedies = {0};
        struct observation *observation = findings_observe(
            findings, unit, SEVERITY_BROKEN,
            (struct cause){CAUSE_DRIVER, path_base(file->path), file->path, objection}, subject,
            NULL);

        unit->outcome = OUTCOME_BROKEN;
        observation->beyond_help = true;
        builds_advise_for_machine(cli, &remedies, s->process, subject->package, cuda_major);
        findings_advise(findings, observation, &remedies);
    }
}

static void judge_code(struct findings *findings, const struct device_code *code)
{
    struct cli *cli = findings->cli;
    const struct vec *gpus = gpus_of(cli->machine);
    struct vec names = {0}, flags = {0}, remedies = {0};
    size_t unserved = 0;

    for (size_t i = 0; i < gpus->n; i++) {
        unsigned capability = ((const struct gpu *)gpus->at[i])->capability;

        /* Packages have modules for the newest GPUs alone, and those may be most of their code. */
        if (code->serving[i] * 10 >= code->size)
            continue;
        unserved++;
        vec_add(cli->arena, &names, text_format(cli->arena, "sm_%u", capability));
        vec_add(
            cli->arena, &flags,
            text_format(cli->arena, "-gencode arch=compute_%u,code=sm_%u", capability, capability));
    }
    if (!unserved)
        return;

    bool broken = !gpus_are_enough(cli->machine, unserved, SOME_GPU);
    const char *brief = text_format(cli->arena, "no code for %s, only for %s",
                                    text_join(cli->arena, &names, ", "), code->targets);
    struct cause cause = {CAUSE_GPU, path_base(code->path), code->path,
                          text_format(cli->arena, "%s has %s", code->path, brief), brief};
    struct observation *observation =
        findings_observe(findings, findings_unit(findings, code->group, code->path),
                         broken ? SEVERITY_BROKEN : SEVERITY_WARNING, cause, NULL, NULL);
    struct process process = context_process(cli, code->interpreter);

    observation->beyond_help = broken;
    if (!builds_advise(cli, &remedies, &process, code->group->package))
        advice_add(cli, &remedies, REMEDY_PACKAGE,
                   "# get a build of %s for this GPU, or compile it with %s",
                   code->group->package ? code->group->package->name : path_base(code->path),
                   text_join(cli->arena, &flags, " "));
    findings_advise(findings, observation, &remedies);
}

void devices_conclude(struct findings *findings)
{
    vec_each(const struct device_code, code, &findings->device_code)
        judge_code(findings, code);
}
