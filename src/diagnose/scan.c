#include "diagnose/scan.h"

enum {
    MOST_MEMORY = 48 << 20, /* in all, before the machine forgets */
    LEAST_MEMORY = 4 << 20, /* that the machine keeps, however large the findings are */
};

/* What has been done with a file, as a set. */
enum {
    COUNTED = 1,
    PLANNED = 2,
    READ = 4,
    ALONE = 8,
};

struct found_file {
    const char *path, *soname;
    struct environment *environment;
};

/* What the files of one package have shown. */
struct package_state {
    struct package *package;
    struct environment *environment;
    const char *opener; /* the path of a file that opens CUDA libraries, or that could */
    bool opens_cuda;
    struct vec stems; /* the libraries that its files link or open */
};

struct survey {
    struct cli *cli;
    survey_visitor *visit;
    void *context;
    struct map environments, needed, states;
    struct vec state_list;
    struct prefetch prefetch;
    struct preloads preloads; /* this and `keys` are forgotten with the machine */
    struct map keys;
    size_t file_count;
};

static void keep_memory_low(struct survey *survey)
{
    size_t own = survey->cli->machine->arena->footprint;

    if (own > LEAST_MEMORY && own + survey->cli->arena->footprint > MOST_MEMORY) {
        context_forget(survey->cli);
        survey->preloads = (struct preloads){0};
        survey->keys = (struct map){0};
    }
}

static struct environment *environment_for(struct survey *survey, const char *path)
{
    struct cli *cli = survey->cli;
    const char *interpreter = context_importer(cli, path);
    void **slot = map_slot(cli->arena, &survey->environments, interpreter ? interpreter : "");

    if (!*slot)
        *slot = arena_make(cli->arena, struct environment,
                           .interpreter = text_copy(cli->arena, interpreter));
    return *slot;
}

/* Installers hard-link one file into many directories, where it has different neighbours. */
static const char *key_of(struct survey *survey, const struct object *file)
{
    struct arena *arena = survey->cli->machine->arena;
    struct stat status;

    if (!file->hard_linked)
        return file->identity;

    void **slot = map_slot(arena, &survey->keys, file->path);

    if (!*slot)
        *slot = fs_stat(arena, path_dir(arena, fs_follow(arena, file->path)), &status)
                    ? path_join(arena, file->identity, fs_identity(arena, &status))
                    : (void *)file->identity;
    return *slot;
}

/* Returns whether this is the first time that `what` is claimed for the file. */
static bool claim(struct survey *survey, struct environment *environment, const struct object *file,
                  uintptr_t what)
{
    void **slot = map_slot(survey->cli->arena, &environment->seen, key_of(survey, file));
    bool first = !((uintptr_t)*slot & what);

    *slot = (void *)((uintptr_t)*slot | what);
    return first;
}

static struct package_state *state_of(struct survey *survey, struct package *package,
                                      struct environment *environment)
{
    struct arena *arena = survey->cli->arena;
    void **slot = map_slot(arena, &survey->states, package->info);

    if (!*slot)
        vec_push(arena, &survey->state_list,
                 *slot = arena_make(arena, struct package_state, package, environment));
    return *slot;
}

static void note_library(struct survey *survey, const struct subject *subject,
                         const struct library *library)
{
    if (!subject->package || !library)
        return;

    struct package_state *state =
        state_of(survey, subject->package, (struct environment *)subject->environment);

    if (!vec_has(&state->stems, library->stem))
        vec_push(survey->cli->arena, &state->stems, text_copy(survey->cli->arena, library->stem));
}

/* A file that names several versions of a library tries each, so the best outcome stands. */
static void visit_opening(struct survey *survey, struct subject subject,
                          const struct process *process, const struct vec *dirs)
{
    struct cli *cli = survey->cli;
    const struct opening *opening = subject.opening;
    int best = 0;

    subject.plan = NULL;
    vec_each(const char, name, &opening->names) {
        struct request request = context_open(cli, process, name, subject.file);

        request.dirs = dirs ? *dirs : request.dirs;
        request.generation = opening->generation;
        request.driver_later = true;

        const struct plan *plan = plan_make(cli->machine, process, &request);
        const struct refusal *refusal = plan->refusals.n ? plan->refusals.at[0] : NULL;
        /* Of failures, one that something could be installed for says the most. */
        int rank = !plan->root->to && !refusal
                       ? 2 * OUTCOME_BROKEN
                       : 2 * (int)plan->outcome + (refusal && !refusal->install);

        subject.loading_count += plan->would_load && !text_ends(name, ".so");
        if (!subject.plan || rank < best) {
            subject.plan = plan;
            best = rank;
        }
    }
    note_library(survey, &subject, opening->library);
    survey->visit(survey->context, &subject);
}

static bool links(struct cli *cli, const struct plan *plan, const struct library *library)
{
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (catalog_name(cli->machine, edge->name)->library == library)
            return true;
    return false;
}

static void visit_openings(struct survey *survey, const struct subject *parent,
                           const struct node *node)
{
    struct cli *cli = survey->cli;
    struct subject subject = *parent;
    const char *path = fs_tidy(cli->machine->arena, node->object->path);

    if (node->via->from) {
        subject.package = packages_owner(cli->machine->packages, path);
        subject.file = node->object;
    }
    prefetch_collect(&survey->prefetch, node->object);

    struct vec openings = opened_by_file(cli, node->object, subject.package);

    if (subject.package && elf_imports_name(node->object->elf, "dlopen")) {
        struct package_state *state =
            state_of(survey, subject.package, (struct environment *)subject.environment);

        if (!state->opener || (openings.n && !state->opens_cuda))
            state->opener = text_copy(cli->arena, path);
        vec_each(const struct opening, opening, &openings)
            state->opens_cuda |= !opening->library->driver;
    }
    if (!openings.n)
        return;

    struct process process = *parent->plan->situation->process;

    context_add_loaded(cli, &process, parent->plan);
    subject.path = text_copy(cli->arena, path);
    vec_each(const struct opening, opening, &openings) {
        subject.opening = opening;
        /* One that it links is opened again only to count the majors. */
        if (!links(cli, parent->plan, opening->library) ||
            (opening->names.n > 1 && opening->library->exclusive))
            visit_opening(survey, subject, &process, &node->dirs);
    }
}

static void visit_file(struct survey *survey, const struct subject *subject)
{
    struct environment *environment = (struct environment *)subject->environment;

    survey->visit(survey->context, subject);
    vec_each(const struct edge, edge, &subject->plan->closure->edges)
        note_library(survey, subject, catalog_name(survey->cli->machine, edge->name)->library);
    vec_each(const struct node, node, &subject->plan->closure->nodes)
        if (!node->object->loaded && claim(survey, environment, node->object, READ)) {
            claim(survey, environment, node->object, PLANNED);
            visit_openings(survey, subject, node);
        }
}

/* A host's main libraries are judged once, as importing it loads them. */
static void visit_host(struct survey *survey, struct environment *environment,
                       const struct imported *host)
{
    vec_each(const struct plan, plan, &host->plans) {
        struct object *file = plan->root->to ? plan->root->to->object : plan->root->unloadable;

        if (claim(survey, environment, file, PLANNED))
            visit_file(survey, &(struct subject){text_copy(survey->cli->arena, file->path), file,
                                                 host->package, environment, .of_host = true,
                                                 .plan = plan});
    }
}

/* Python code opens a wheel's libraries by path, and then LD_LIBRARY_PATH chooses their siblings.
 */
static bool may_be_split(struct survey *survey, struct environment *environment,
                         struct object *file)
{
    struct cli *cli = survey->cli;
    const struct library *library = object_name(cli->machine, file)->library;

    return library && library->family &&
           context_process(cli, environment->interpreter).variable_dirs.n &&
           claim(survey, environment, file, ALONE);
}

static void plan_file(struct survey *survey, const char *path, struct environment *environment,
                      bool named)
{
    struct cli *cli = survey->cli;

    keep_memory_low(survey);
    output_progress(cli, path);

    struct object *file = machine_sound_object(cli->machine, path);

    if (!file)
        return;

    struct package *package = packages_owner(cli->machine->packages, path);
    bool module = !file->elf->executable;
    const struct imported *host =
        module ? preloads_host(cli, &survey->preloads, environment, file, package) : NULL;
    bool is_hosts = host && (package ? package == host->package : file->elf == host->library->elf);

    if (is_hosts && !named)
        visit_host(survey, environment, host);
    if (!claim(survey, environment, file, PLANNED) && !named &&
        !may_be_split(survey, environment, file))
        return;
    host = is_hosts && named && list_matches(table_text(host->host->links), path_base(path)) ? NULL
                                                                                             : host;

    struct process process =
        module ? preloads_process(cli, &survey->preloads, environment, package, host)
               : context_process(cli, path);
    struct request request = context_load(&process, file);

    request.driver_later = true;
    process.fully_known |= !module;
    visit_file(survey, &(struct subject){path, file, package, environment, host, named,
                                         .plan = plan_make(cli->machine, &process, &request)});
}

/* The process in which `caller`, which may be NULL, is running. */
static struct process process_of(struct cli *cli, const struct object *caller)
{
    if (!caller)
        return context_process(cli, context_python(cli));

    bool is_program = caller->elf->executable;
    struct process process =
        context_process(cli, is_program ? caller->path : context_importer(cli, caller->path));
    struct request request = context_load(&process, caller);

    request.strictness = MEND_FAILURES;
    context_add_loaded(cli, &process, plan_make(cli->machine, &process, &request));
    process.fully_known = is_program;
    return process;
}

/* As if the file given with --for opened it, or else the environment's Python. */
static void plan_name(struct survey *survey, const char *name)
{
    struct cli *cli = survey->cli;
    struct object *caller =
        cli->caller ? machine_object(cli->machine, fs_absolute(cli->arena, cli->caller)) : NULL;
    struct environment *environment = environment_for(survey, caller ? caller->path : name);
    struct process process = process_of(cli, caller);
    struct request request = context_open(cli, &process, name, caller);

    survey->file_count++;
    survey->visit(survey->context,
                  &(struct subject){name, .environment = environment, .named = true,
                                    .plan = plan_make(cli->machine, &process, &request)});
}

/* What a package is known to open, though none of its files shows it. */
static void plan_package(struct survey *survey, struct package_state *state)
{
    struct cli *cli = survey->cli;
    struct package *package = state->package;
    bool declares = state->opener && (state->opens_cuda || provenance_of_name(package->name));

    if (!declares && !package_traits(package)->needs)
        return;
    keep_memory_low(survey);

    struct vec openings = opened_by_package(cli, package);
    struct object *file = state->opener ? machine_sound_object(cli->machine, state->opener) : NULL;
    const struct imported *host =
        preloads_host(cli, &survey->preloads, state->environment, NULL, package);
    struct process process =
        preloads_process(cli, &survey->preloads, state->environment, package, host);

    vec_each(const struct opening, opening, &openings)
        if (!vec_has(&state->stems, opening->library->stem) &&
            (declares || (opening->grounds & GROUNDS_NEEDED)))
            visit_opening(survey,
                          (struct subject){package->info, file, package, state->environment, host,
                                           .opening = opening},
                          &process, NULL);
}

/* Returns the struct found_file that are executables or shared objects. */
static struct vec read_found(struct survey *survey, const struct files *files)
{
    struct cli *cli = survey->cli;
    struct vec sound = {0};

    vec_each(const char, path, &files->found) {
        keep_memory_low(survey);

        struct object *file = machine_sound_object(cli->machine, path);

        if (!file)
            continue;

        struct environment *environment = environment_for(survey, path);

        if (opened_may_open(cli->machine, file))
            prefetch_start(cli, &survey->prefetch, file);
        preloads_add_file(cli, environment, file, path);
        vec_each(const char, dependency, &file->elf->needed)
            *map_slot(cli->arena, &survey->needed, dependency) = survey;
        survey->file_count += claim(survey, environment, file, COUNTED);
        vec_push(cli->arena, &sound,
                 arena_make(cli->arena, struct found_file, path,
                            text_copy(cli->arena, object_name(cli->machine, file)->full),
                            environment));
    }
    return sound;
}

size_t survey_run(struct cli *cli, const struct files *files, survey_visitor *visit, void *context)
{
    struct survey survey = {.cli = cli, .visit = visit, .context = context};
    struct vec found = read_found(&survey, files);

    vec_each(const char, site, &files->sites)
        packages_read_all(cli->machine->packages, site);
    vec_each(const char, path, &files->named) {
        struct environment *environment = environment_for(&survey, path);
        const struct object *file = machine_sound_object(cli->machine, path);

        survey.file_count += file && claim(&survey, environment, file, COUNTED);
        plan_file(&survey, path, environment, true);
    }
    vec_each(const char, name, &files->sonames)
        plan_name(&survey, name);
    /* A library is judged as its users load it, and on its own only if it has none. */
    for (int needed = 0; needed <= 1; needed++)
        vec_each(const struct found_file, file, &found)
            if ((map_get(&survey.needed, file->soname) != NULL) == needed)
                plan_file(&survey, file->path, file->environment, false);
    vec_each(const char, site, &files->sites) {
        const struct vec *packages = packages_in(cli->machine->packages, site);
        struct environment *environment =
            environment_for(&survey, path_join(cli->arena, site, "x"));

        vec_each(struct package, package, packages)
            plan_package(&survey, state_of(&survey, package, environment));
    }
    output_progress(cli, NULL);
    return survey.file_count;
}
