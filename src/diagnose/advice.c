#include "diagnose/diagnose.h"

#include <stdarg.h>
#include <stdlib.h>

#include "store/store.h"

void advice_add(struct cli *cli, struct vec *remedies, enum remedy_kind kind, const char *format,
                ...)
{
    struct arena *arena = cli->machine->arena;
    va_list arguments;

    va_start(arguments, format);
    vec_push(arena, remedies,
             arena_make(arena, struct remedy, kind, text_format_list(arena, format, arguments)));
    va_end(arguments);
}

static const char *quoted(struct cli *cli, const char *text)
{
    return text_quote(cli->machine->arena, text);
}

void advice_for_rule(struct cli *cli, struct vec *remedies, const char *name, const char *line,
                     bool is_alternative)
{
    const char *dir = environment_dir("XDG_CONFIG_HOME") ? "\"$XDG_CONFIG_HOME\"/cudashim.d"
                                                         : "~/.config/cudashim.d";

    advice_add(cli, remedies, REMEDY_RULE,
               "%smkdir -p %s && printf '%%s\\n' %s %s >> %s/local.conf",
               is_alternative ? "# or allow the substitute: " : "", dir,
               quoted(cli, text_format(cli->machine->arena, "[%s]", name)), quoted(cli, line), dir);
}

static void add_preload(struct cli *cli, struct vec *remedies, enum remedy_kind kind,
                        const char *path)
{
    const char *others = getenv("LD_PRELOAD");

    advice_add(cli, remedies, kind, "export LD_PRELOAD=%s%s", quoted(cli, path),
               others && *others ? "\":$LD_PRELOAD\"" : "");
}

void advice_for_shim(struct cli *cli, struct vec *remedies, const struct plan *plan,
                     bool replaces_a_copy)
{
    const struct situation *s = plan->situation;

    if (replaces_a_copy || s->request->starts) {
        advice_add(cli, remedies, REMEDY_RUN, "%s run -- %s", self_command_word(cli),
                   s->request->starts ? quoted(cli, s->process->programs.at[0]) : "COMMAND");
        return;
    }
    if (loader_loaded(s->process, SHIM_LIBRARY, true))
        return;
    if (!environment_python(cli->machine, &s->process->programs).interpreter) {
        const char *shim = self_library(cli, SHIM_LIBRARY);

        add_preload(cli, remedies, REMEDY_PRELOAD, shim ? shim : SHIM_LIBRARY);
    } else if (!pth_is_enabled(cli, s->process)) {
        const char *site = pth_site(cli, s->process);

        if (!site || pth_may_write(cli, site))
            vec_push(s->arena, remedies, arena_make(s->arena, struct remedy, REMEDY_ENABLE));
        else
            advice_add(cli, remedies, REMEDY_RUN, "%s run -- COMMAND", self_command_word(cli));
    }
}

bool advice_in_container(struct cli *cli)
{
    list_each(mark, places_container)
        if (machine_has(cli->machine, mark))
            return true;
    return getenv("NVIDIA_DRIVER_CAPABILITIES") || getenv("NVIDIA_VISIBLE_DEVICES");
}

/* A container gets only those of the driver's libraries that it asks for. */
static void add_capability(struct cli *cli, struct vec *remedies, const struct situation *s,
                           const struct library *library)
{
    const char *capability = table_text(library->capability);
    const char *given = getenv("NVIDIA_DRIVER_CAPABILITIES");

    given = given && *given ? given : "compute,utility";
    if (advice_in_container(cli) && !strstr(given, capability) && !strstr(given, "all") &&
        driver_is_present(s->machine, s->process))
        advice_add(cli, remedies, REMEDY_SETTING,
                   "# start the container with NVIDIA_DRIVER_CAPABILITIES=%s",
                   quoted(cli, text_format(s->arena, "%s,%s", given, capability)));
}

/* The CUDA major that a module on the way to the edge is for, if the catalog does not know it. */
static unsigned unknown_cuda_major(const struct situation *s, const struct edge *edge)
{
    unsigned newest = table_cuda_majors[table_cuda_majors_count - 1].cuda_major;

    for (; edge; edge = edge->from ? edge->from->via : NULL) {
        struct object *needer = edge_needer(s, edge);

        if (!needer)
            continue;
        vec_each(const char, needed, &needer->elf->needed) {
            const struct libname *name = catalog_name(s->machine, needed);

            if (catalog_is_future(name) && !name->library->addon)
                return newest + 1;
        }
        if (provenance_built_for(s->machine, needer) > newest)
            return provenance_built_for(s->machine, needer);
    }
    return 0;
}

/* The CUDA major to install for, or 0. */
static unsigned wanted_cuda_major(const struct situation *s, const struct load_error *error)
{
    const struct libname *name = error->install;
    uint64_t among =
        catalog_is_link_name(name) ? ALL_CUDA_MAJORS : catalog_cuda_majors(s->machine, name);
    struct object *similar = error->problem.found ? error->problem.found : error->candidate;
    unsigned cuda_major = unknown_cuda_major(s, error->problem.edge);

    if (!cuda_major && error->install_for)
        cuda_major = provenance_cuda_major(s->machine, error->install_for);
    if (!cuda_major)
        cuda_major = evidence_cuda_major(s, error->problem.edge, name->library, among);
    return cuda_major || !similar ? cuda_major : provenance_cuda_major(s->machine, similar);
}

static struct wanted wanted_by(const struct situation *s, const struct load_error *error)
{
    return (struct wanted){
        .name = error->install,
        .cuda_major = wanted_cuda_major(s, error),
        .minimum = error->minimum,
        .found = error->install_for ? NULL : error->problem.found,
        .caller = error->caller.path,
    };
}

static void add_download(struct cli *cli, struct vec *remedies, enum remedy_kind kind,
                         const char *requirement, const struct libname *name)
{
    struct arena *arena = cli->machine->arena;

    /* If the wheel that was just fetched does not help, fetching it again will not. */
    if (!vec_has(&cli->fetched, requirement))
        vec_push(arena, remedies,
                 arena_make(arena, struct remedy, kind, NULL, requirement, name->soname));
}

void advice_for_remap(struct cli *cli, struct vec *remedies, const struct plan *plan,
                      const struct remap *remap)
{
    const struct situation *s = plan->situation;
    const struct load_error *error = remap->otherwise;
    bool stored = remap->rung == RUNG_SAME_SONAME && (1U << remap->tier & TIERS_STORES);

    if (!cli->wants_real_copies || !error || !error->install || !error->install->library ||
        !(stored || remap->rung == RUNG_NEWER_MAJOR))
        return;

    struct wanted wanted = wanted_by(s, error);
    const char *requirement = installer_requirement(s->machine, s->process, &wanted);
    const char *site =
        remap->tier == TIER_SHARED_STORE && !s->request->starts ? pth_site(cli, s->process) : NULL;
    /* An environment is to need nothing outside itself. */
    bool is_outside =
        site && pth_may_write(cli, site) && !*cli->arguments && !(cli->options & OPTION_SHARED);

    if (requirement && (!stored || is_outside ||
                        !specifiers_admit(s->arena, installer_specifiers(s->arena, requirement),
                                          provenance_version(s->machine, remap->target))))
        add_download(cli, remedies, REMEDY_REAL_COPY, requirement, wanted.name);
}

static void add_fetch(struct cli *cli, struct vec *remedies, const struct situation *s,
                      const struct load_error *error)
{
    struct machine *machine = s->machine;
    const struct object *needer = error->caller.object;
    struct wanted wanted = wanted_by(s, error);
    bool too_new = driver_objection(machine, s->process, wanted.cuda_major, SOME_GPU);
    /* If it links that CUDA major, an older one's build of this library would not help. */
    bool hopeless =
        too_new && needer &&
        wanted.cuda_major == cuda_major_only(provenance_of_sonames(machine, &needer->elf->needed));
    const char *requirement = hopeless ? NULL : installer_requirement(machine, s->process, &wanted);
    const char *conda =
        hopeless || requirement ? NULL : installer_conda_command(machine, s->process, &wanted);

    if (conda)
        advice_add(cli, remedies, REMEDY_PACKAGE, "%s", conda);
    else if (!requirement && too_new)
        builds_advise_for_machine(cli, remedies, s->process,
                                  wanted.caller ? packages_owner(machine->packages, wanted.caller)
                                                : NULL,
                                  wanted.cuda_major);
    if (!requirement)
        return;
    /* The bad copy is loaded first, so it must be replaced where it is. */
    if (wanted.found && wanted.found->loaded)
        advice_add(cli, remedies, REMEDY_PACKAGE, "%s",
                   tools_reinstall(machine, s->process, requirement));
    else
        add_download(cli, remedies, REMEDY_FETCH, requirement, wanted.name);
}

static void add_unlisting(struct cli *cli, struct vec *remedies, const struct situation *s,
                          const char *dir)
{
    struct vec rest = {0};

    vec_each(const char, other, &s->process->variable_dirs)
        if (!streq(other, dir))
            vec_push(s->arena, &rest, other);

    bool in_variable = rest.n < s->process->variable_dirs.n;

    if (in_variable && !rest.n)
        advice_add(cli, remedies, REMEDY_SETTING, "unset LD_LIBRARY_PATH");
    else if (in_variable)
        advice_add(cli, remedies, REMEDY_SETTING, "export LD_LIBRARY_PATH=%s",
                   quoted(cli, text_join(s->arena, &rest, ":")));
    else if (!vec_has(&s->process->system_dirs, dir))
        advice_add(cli, remedies, REMEDY_SETTING,
                   "# take %s off the loader's path (ld.so.conf or RPATH)", quoted(cli, dir));
}

static bool is_upgraded_driver(const struct situation *s, struct object *found)
{
    const char *kernel = driver_kernel(s->machine);

    return kernel && vec_has(&s->process->system_dirs, path_dir(s->arena, found->path)) &&
           version_compare(provenance_version(s->machine, found), kernel) > 0;
}

/*
 * A rule is worth advising within one CUDA major, or for a compared pair that cannot be downloaded.
 */
static bool is_rule_advisable(const struct situation *s, const struct load_error *error,
                              bool has_other_remedy)
{
    const struct libname *wanted = catalog_name(s->machine, error->problem.edge->name);
    const struct libname *substitute = catalog_name(s->machine, error->rule);

    if (!error->install)
        return true;
    wanted = *wanted->version ? wanted : error->install;
    if (wanted->library && !wanted->library->addon &&
        (catalog_cuda_majors(s->machine, wanted) & catalog_cuda_majors(s->machine, substitute)))
        return true;
    return !has_other_remedy && abi_find(s->machine, wanted, substitute)->policy != ABI_UNKNOWN;
}

void advice_for_found(struct cli *cli, struct vec *remedies, const struct situation *s,
                      const struct problem *problem)
{
    struct object *found = problem->found;
    const char *program = s->request->name;

    if (!found)
        return;
    if (*program != '/')
        program = s->request->caller ? s->request->caller->path : "PROGRAM";
    if (problem->kind == PROBLEM_WRONG_FILE && is_upgraded_driver(s, found))
        advice_add(cli, remedies, REMEDY_DRIVER,
                   "# reboot: the driver was upgraded, and the kernel still runs the old one");
    else if (problem->kind == PROBLEM_WRONG_FILE)
        add_unlisting(cli, remedies, s, path_dir(s->arena, found->path));
    else if (alias_target(found->elf) && !found->loaded)
        advice_add(cli, remedies, REMEDY_LINK, "%s link %s %s && ldconfig", self_command_word(cli),
                   quoted(cli, path_dir(s->arena, found->path)), quoted(cli, program));
    else if (problem->kind == PROBLEM_UNLOADABLE && found->status == ELF_OK &&
             loader_refuses_stack(found))
        advice_add(
            cli, remedies, REMEDY_SETTING,
            "export GLIBC_TUNABLES=glibc.rtld.execstack=2${GLIBC_TUNABLES:+:$GLIBC_TUNABLES}");
}

void advice_for_error(struct cli *cli, struct vec *remedies, const struct plan *plan,
                      const struct load_error *error)
{
    const struct situation *s = plan->situation;
    const struct problem *problem = &error->problem;
    const struct library *library = error->install ? error->install->library : NULL;
    size_t before = remedies->n;

    if (error->newer)
        add_preload(cli, remedies, REMEDY_SETTING, object_real_path(error->newer));
    else if (library && library->driver && !problem->found)
        add_capability(cli, remedies, s, library);
    else if (library && !library->driver && (!problem->loads || problem_is_outdated_copy(problem)))
        add_fetch(cli, remedies, s, error);

    bool installs = remedies->n > before && !error->newer && !library->driver;

    if (problem->kind != PROBLEM_UNLOADABLE || remedies->n == before)
        advice_for_found(cli, remedies, s, problem);

    bool advises_rule = error->rule && is_rule_advisable(s, error, remedies->n > before);

    if (advises_rule)
        advice_for_rule(cli, remedies, problem->edge->name,
                        text_format(s->arena, "use = %s", error->rule), remedies->n > before);
    /* What gets fetched or allowed will not be on the loader's path. */
    if (advises_rule || (installs && ((struct remedy *)remedies->at[before])->kind == REMEDY_FETCH))
        advice_for_shim(cli, remedies, plan, problem->loads);
}

static const char *fix_command(struct cli *cli, char **paths)
{
    struct arena *arena = cli->arena;
    const char *options[][2] = {
        {"driver", cli->driver}, {"gpu", cli->gpu}, {"store", cli->store}, {"for", cli->caller}};
    struct vec words = vec_of(arena, self_command_word(cli));

    vec_push(arena, &words, cli->options & OPTION_JSON ? "fix --yes" : "fix");
    vec_add_list(arena, &words, cli->options & OPTION_MINIMAL ? "--minimal\0" : "");
    vec_add_list(arena, &words, cli->options & OPTION_SHARED ? "--shared\0" : "");
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        if (options[i][1])
            vec_push(arena, &words,
                     text_format(arena, "--%s %s", options[i][0], quoted(cli, options[i][1])));
    for (; *paths; paths++)
        vec_push(arena, &words,
                 quoted(cli, **paths == '-' ? path_join(arena, ".", *paths) : *paths));
    return text_join(arena, &words, " ");
}

struct vec advice_lines(struct cli *cli, const struct vec *remedies, char **paths)
{
    enum {
        MOST_PROGRAMS_NAMED = 4
    };
    struct vec lines = {0};
    bool has_build = false;

    for (enum remedy_kind kind = 0; kind < REMEDY_KINDS; kind++) {
        size_t before = lines.n;

        vec_each(const struct remedy, remedy, remedies)
            if (remedy->kind == kind && !(kind == REMEDY_ANY_BUILD && has_build))
                vec_add(cli->arena, &lines, remedy->line ? remedy->line : fix_command(cli, paths));
        has_build |= kind == REMEDY_BUILD && lines.n > before;
        if (kind == REMEDY_RUN && lines.n > before + MOST_PROGRAMS_NAMED) {
            lines.n = before;
            vec_push(cli->arena, &lines,
                     text_format(cli->arena, "%s run -- COMMAND", self_command_word(cli)));
        }
    }
    return lines;
}
