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

struct scan {
    struct cli *cli;
    scan_visitor *visit;
    void *context;
    struct map environments, needed, states;
    struct vec state_list;
    struct prefetch prefetch;
    struct preloads preloads; /* this and `keys` are forgotten with the machine */
    struct map keys;
    size_t file_count;
};

static void keep_memory_low(struct scan *scan)
{
    size_t own = scan->cli->machine->arena->footprint;

    if (own > LEAST_MEMORY && own + scan->cli->arena->footprint > MOST_MEMORY) {
        context_forget(scan->cli);
        scan->preloads = (struct preloads){0};
        scan->keys = (struct map){0};
    }
}

static struct environment *environment_for(struct scan *scan, const char *path)
{
    struct cli *cli = scan->cli;
    const char *interpreter = interpreter_for_file(cli, path);
    void **slot = map_slot(cli->arena, &scan->environments, interpreter ? interpreter : "");

    if (*slot)
        return *slot;

    struct environment *environment = *slot = arena_make(
        cli->arena, struct environment, .interpreter = text_copy(cli->arena, interpreter));
    struct process process = context_process(cli, interpreter);
    struct python python = environment_python(cli->machine, &process.programs);

    /* A module that links libpython gets the one of its interpreter. */
    if (python.name) {
        const char *name = text_format(cli->arena, "lib%s.so.1.0", python.name);

        *map_slot(cli->arena, &environment->libraries, name) =
            text_format(cli->arena, "%s/lib/%s", python.base, name);
    }
    return environment;
}

/* Installers hard-link one file into many directories, where it has different neighbours. */
static const char *key_of(struct scan *scan, const struct object *file)
{
    struct arena *arena = scan->cli->machine->arena;
    struct stat status;

    if (!file->hard_linked)
        return file->identity;

    void **slot = map_slot(arena, &scan->keys, file->path);

    if (!*slot)
        *slot = fs_stat(arena, path_dir(arena, fs_follow(arena, file->path)), &status)
                    ? path_join(arena, file->identity, fs_identity(arena, &status))
                    : (void *)file->identity;
    return *slot;
}

/* Returns whether this is the first time that `what` is claimed for the file. */
static bool claim(struct scan *scan, struct environment *environment, const struct object *file,
                  uintptr_t what)
{
    void **slot = map_slot(scan->cli->arena, &environment->seen, key_of(scan, file));
    bool first = !((uintptr_t)*slot & what);

    *slot = (void *)((uintptr_t)*slot | what);
    return first;
}

static struct package_state *state_of(struct scan *scan, struct package *package,
                                      struct environment *environment)
{
    struct arena *arena = scan->cli->arena;
    void **slot = map_slot(arena, &scan->states, package->info);

    if (!*slot)
        vec_push(arena, &scan->state_list,
                 *slot = arena_make(arena, struct package_state, package, environment));
    return *slot;
}

static void note_library(struct scan *scan, const struct subject *subject,
                         const struct library *library)
{
    if (!subject->package || !library)
        return;

    struct package_state *state =
        state_of(scan, subject->package, (struct environment *)subject->environment);

    if (!vec_has(&state->stems, library->stem))
        vec_push(scan->cli->arena, &state->stems, text_copy(scan->cli->arena, library->stem));
}

/* A file that names several versions of a library tries each, so the best outcome stands. */
static void visit_opening(struct scan *scan, struct subject subject, const struct process *process,
                          const struct vec *dirs)
{
    struct cli *cli = scan->cli;
    const struct opening *opening = subject.opening;
    int best = 0;

    subject.plan = NULL;
    vec_each(const char, name, &opening->names) {
        struct request request = context_open(cli, process, name, subject.file);

        request.dirs = dirs ? *dirs : request.dirs;
        request.cuda_major = opening->cuda_major;
        request.driver_later = true;

        const struct plan *plan = plan_make(cli->machine, process, &request);
        const struct load_error *error = plan->errors.n ? plan->errors.at[0] : NULL;
        /* Among failures, prefer one that an installation could fix. */
        int rank = !plan->root->to && !error ? 2 * OUTCOME_BROKEN
                                             : 2 * (int)plan->outcome + (error && !error->install);

        subject.loading_count += plan->would_load && !text_ends(name, ".so");
        if (!subject.plan || rank < best) {
            subject.plan = plan;
            best = rank;
        }
    }
    note_library(scan, &subject, opening->library);
    scan->visit(scan->context, &subject);
}

static bool links(struct cli *cli, const struct plan *plan, const struct library *library)
{
    vec_each(const struct edge, edge, &plan->closure->edges)
        if (catalog_name(cli->machine, edge->name)->library == library)
            return true;
    return false;
}

static void visit_openings(struct scan *scan, const struct subject *parent, const struct node *node)
{
    struct cli *cli = scan->cli;
    struct subject subject = *parent;
    const char *path = fs_tidy(cli->machine->arena, node->object->path);

    if (node->via->from) {
        subject.package = packages_owner(cli->machine->packages, path);
        subject.file = node->object;
    }
    prefetch_collect(&scan->prefetch, node->object);

    struct vec openings = opened_by_file(cli, node->object, subject.package);

    if (subject.package && elf_imports_name(node->object->elf, "dlopen")) {
        struct package_state *state =
            state_of(scan, subject.package, (struct environment *)subject.environment);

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
        /*
         * If it links the library too, the dlopen matters only for counting the majors that load.
         */
        if (!links(cli, parent->plan, opening->library) ||
            (opening->names.n > 1 && opening->library->exclusive))
            visit_opening(scan, subject, &process, &node->dirs);
    }
}

static void visit_file(struct scan *scan, const struct subject *subject)
{
    struct environment *environment = (struct environment *)subject->environment;

    scan->visit(scan->context, subject);
    vec_each(const struct edge, edge, &subject->plan->closure->edges)
        note_library(scan, subject, catalog_name(scan->cli->machine, edge->name)->library);
    vec_each(const struct node, node, &subject->plan->closure->nodes)
        if (!node->object->loaded && claim(scan, environment, node->object, READ)) {
            claim(scan, environment, node->object, PLANNED);
            visit_openings(scan, subject, node);
        }
}

/* A framework's main libraries are judged once, as importing it loads them. */
static void visit_framework(struct scan *scan, struct environment *environment,
                            const struct imported *framework)
{
    vec_each(const struct plan, plan, &framework->plans) {
        struct object *file = plan->root->to ? plan->root->to->object : plan->root->unloadable;

        if (claim(scan, environment, file, PLANNED))
            visit_file(scan, &(struct subject){text_copy(scan->cli->arena, file->path), file,
                                               framework->package, environment,
                                               .of_framework = true, .plan = plan});
    }
}

/* Python code opens a wheel's library by path, and LD_LIBRARY_PATH may pick its siblings. */
static bool may_be_split(struct scan *scan, struct environment *environment, struct object *file)
{
    struct cli *cli = scan->cli;
    const struct library *library = object_name(cli->machine, file)->library;

    return library && library->family &&
           context_process(cli, environment->interpreter).variable_dirs.n &&
           claim(scan, environment, file, ALONE);
}

static void plan_file(struct scan *scan, const char *path, struct environment *environment,
                      bool named)
{
    struct cli *cli = scan->cli;

    keep_memory_low(scan);
    output_progress(cli, path);

    struct object *file = machine_valid_object(cli->machine, path);

    if (!file)
        return;

    struct package *package = packages_owner(cli->machine->packages, path);
    bool module = !file->elf->executable;
    const struct imported *framework =
        module ? preloads_framework(cli, &scan->preloads, environment, file, package) : NULL;
    bool belongs_to_framework = framework && (package ? package == framework->package
                                                      : file->elf == framework->library->elf);

    if (belongs_to_framework && !named)
        visit_framework(scan, environment, framework);
    if (!claim(scan, environment, file, PLANNED) && !named &&
        !may_be_split(scan, environment, file))
        return;
    framework = belongs_to_framework && named &&
                        list_matches(table_text(framework->framework->links), path_base(path))
                    ? NULL
                    : framework;

    struct process process =
        module ? preloads_process(cli, &scan->preloads, environment, package, framework)
               : context_process(cli, path);
    struct request request = context_load(&process, file);

    request.driver_later = true;
    process.fully_known |= !module;
    visit_file(scan, &(struct subject){path, file, package, environment, framework, named,
                                       .plan = plan_make(cli->machine, &process, &request)});
}

/* The process in which `caller`, which may be NULL, is running. */
static struct process process_of(struct cli *cli, const struct object *caller)
{
    if (!caller)
        return context_process(cli, interpreter_chosen(cli));

    bool is_program = caller->elf->executable;
    struct process process =
        context_process(cli, is_program ? caller->path : interpreter_for_file(cli, caller->path));
    struct request request = context_load(&process, caller);

    request.strictness = FIX_FAILURES;
    context_add_loaded(cli, &process, plan_make(cli->machine, &process, &request));
    process.fully_known = is_program;
    return process;
}

/* As if the file given with --for opened it, or else the environment's Python. */
static void plan_name(struct scan *scan, const char *name)
{
    struct cli *cli = scan->cli;
    struct object *caller =
        cli->caller ? machine_object(cli->machine, fs_absolute(cli->arena, cli->caller)) : NULL;
    struct environment *environment = environment_for(scan, caller ? caller->path : name);
    struct process process = process_of(cli, caller);
    struct request request = context_open(cli, &process, name, caller);

    scan->file_count++;
    scan->visit(scan->context,
                &(struct subject){name, .environment = environment, .named = true,
                                  .plan = plan_make(cli->machine, &process, &request)});
}

/* What a package is known to open, though none of its files shows it. */
static void plan_package(struct scan *scan, struct package_state *state)
{
    struct cli *cli = scan->cli;
    struct package *package = state->package;
    bool declares = state->opener && (state->opens_cuda || provenance_of_name(package->name));

    if (!declares && !package_traits(package)->needs)
        return;
    keep_memory_low(scan);

    struct vec openings = opened_by_package(cli, package);
    struct object *file = state->opener ? machine_valid_object(cli->machine, state->opener) : NULL;
    const struct imported *framework =
        preloads_framework(cli, &scan->preloads, state->environment, NULL, package);
    struct process process =
        preloads_process(cli, &scan->preloads, state->environment, package, framework);

    vec_each(const struct opening, opening, &openings)
        if (!vec_has(&state->stems, opening->library->stem) &&
            (declares || (opening->grounds & GROUNDS_NEEDED)))
            visit_opening(scan,
                          (struct subject){package->info, file, package, state->environment,
                                           framework, .opening = opening},
                          &process, NULL);
}

/* Returns the struct found_file that are executables or shared objects. */
static struct vec read_found(struct scan *scan, const struct files *files)
{
    struct cli *cli = scan->cli;
    struct vec valid = {0};

    vec_each(const char, path, &files->found) {
        keep_memory_low(scan);

        struct object *file = machine_valid_object(cli->machine, path);

        if (!file)
            continue;

        struct environment *environment = environment_for(scan, path);

        if (opened_may_open(cli->machine, file))
            prefetch_start(cli, &scan->prefetch, file);
        preloads_add_file(cli, environment, file, path);
        vec_each(const char, dependency, &file->elf->needed)
            *map_slot(cli->arena, &scan->needed, dependency) = scan;
        scan->file_count += claim(scan, environment, file, COUNTED);
        vec_push(cli->arena, &valid,
                 arena_make(cli->arena, struct found_file, path,
                            text_copy(cli->arena, object_name(cli->machine, file)->full),
                            environment));
    }
    return valid;
}

size_t scan_run(struct cli *cli, const struct files *files, scan_visitor *visit, void *context)
{
    struct scan scan = {.cli = cli, .visit = visit, .context = context};
    struct vec found = read_found(&scan, files);

    vec_each(const char, site, &files->sites)
        packages_read_all(cli->machine->packages, site);
    vec_each(const char, path, &files->named) {
        struct environment *environment = environment_for(&scan, path);
        const struct object *file = machine_valid_object(cli->machine, path);

        scan.file_count += file && claim(&scan, environment, file, COUNTED);
        plan_file(&scan, path, environment, true);
    }
    vec_each(const char, name, &files->sonames)
        plan_name(&scan, name);
    /* A library is judged as its users load it, and on its own only if it has none. */
    for (int needed = 0; needed <= 1; needed++)
        vec_each(const struct found_file, file, &found)
            if ((map_get(&scan.needed, file->soname) != NULL) == needed)
                plan_file(&scan, file->path, file->environment, false);
    vec_each(const char, site, &files->sites) {
        const struct vec *packages = packages_in(cli->machine->packages, site);
        struct environment *environment = environment_for(&scan, path_join(cli->arena, site, "x"));

        vec_each(struct package, package, packages)
            plan_package(&scan, state_of(&scan, package, environment));
    }
    output_progress(cli, NULL);
    return scan.file_count;
}
