#include "diagnose/diagnose.h"

/* Without metadata: the top-level package that holds a file, or else its directory. */
static const char *group_key(struct arena *arena, const char *path)
{
    const char *site = environment_site_of(arena, path);

    if (!site)
        return path_dir(arena, path);

    /* CuPy is cupy, cupyx and cupy_backends. */
    const char *name = path + strlen(site) + 1;

    return text_slice(arena, path, (size_t)(name - path) + strcspn(name, "/_."));
}

static bool is_nvidias(struct machine *machine, const struct package *package)
{
    if (!package->build)
        return catalog_wheel(machine, package->name).n;
    table_each(release, table_releases) {
        const char *rest = text_after(table_text(release->conda), package->name);

        if (rest && strchr("= ", *rest))
            return true;
    }
    return false;
}

struct group *findings_group(struct findings *findings, struct package *package, const char *path)
{
    struct cli *cli = findings->cli;
    struct arena *scratch = cli->machine->arena;
    void **slot = map_slot(cli->arena, &findings->by_group,
                           package ? package->info : group_key(scratch, path));

    if (!*slot) {
        *slot = arena_make(cli->arena, struct group, .package = package,
                           .installed = package || environment_site_of(scratch, path),
                           .nvidias = package && is_nvidias(cli->machine, package),
                           .severity = SEVERITY_NONE);
        vec_push(cli->arena, &findings->groups, *slot);
    }
    return *slot;
}

struct unit *findings_unit(struct findings *findings, struct group *group, const char *path)
{
    struct unit *unit = arena_make(findings->cli->arena, struct unit, .path = path, .group = group);

    vec_push(findings->cli->arena, &findings->units, unit);
    return unit;
}

const char *findings_keep(struct findings *findings, const char *text)
{
    void **slot = text ? map_slot(findings->cli->arena, &findings->texts, text) : NULL;

    if (slot && !*slot)
        *slot = text_copy(findings->cli->arena, text);
    return slot ? *slot : NULL;
}

static struct chain trace(struct findings *findings, const struct subject *subject,
                          const struct edge *edge)
{
    struct arena *scratch = findings->cli->machine->arena;
    struct chain chain = {.later = subject->opening || (edge && edge->part)};
    struct vec upward = {0};

    for (; edge && edge->from; edge = edge->from->via)
        if (subject->opening || edge->from->via->from)
            vec_push(scratch, &upward,
                     findings_keep(findings, fs_tidy(scratch, edge->from->object->path)));
    if (strchr(subject->path, '/'))
        vec_push(findings->cli->arena, &chain.paths, subject->path);
    while (upward.n)
        vec_push(findings->cli->arena, &chain.paths, upward.at[--upward.n]);
    return chain;
}

struct observation *findings_observe(struct findings *findings, struct unit *unit,
                                     enum severity severity, struct cause cause,
                                     const struct subject *subject, const struct edge *edge)
{
    const char **texts[] = {&cause.name, &cause.path, &cause.text, &cause.brief, &cause.key};

    for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
        *texts[i] = findings_keep(findings, *texts[i]);

    struct observation *observation = arena_make(
        findings->cli->arena, struct observation, .cause = cause, .severity = severity,
        .chain = subject ? trace(findings, subject, edge) : (struct chain){.later = false});

    vec_push(findings->cli->arena, &unit->observations, observation);
    return observation;
}

void findings_advise(struct findings *findings, struct observation *observation,
                     const struct vec *remedies)
{
    struct arena *arena = findings->cli->arena;

    vec_each(const struct remedy, remedy, remedies) {
        const char *text = remedy->line ? remedy->line : remedy->requirement;
        const char *key =
            text_format(findings->cli->machine->arena, "%d %s", remedy->kind, text ? text : "");
        void **slot = map_slot(arena, &findings->remedy_copies, key);

        if (!*slot)
            *slot =
                arena_make(arena, struct remedy, remedy->kind, text_copy(arena, remedy->line),
                           text_copy(arena, remedy->requirement), text_copy(arena, remedy->soname));
        vec_push(arena, &observation->remedies, *slot);
    }
}

static void add_finding(struct findings *findings, struct map *by_cause, enum severity severity,
                        const struct group *group, const struct observation *observation)
{
    struct arena *arena = findings->cli->arena;
    const struct cause *cause = &observation->cause;
    void **slot = map_slot(arena, by_cause, cause->key ? cause->key : cause->text);
    struct finding *finding = *slot;

    if (!finding) {
        finding = *slot = arena_make(arena, struct finding, *cause, severity, {0});
        vec_push(arena, &findings->list, finding);
        findings->counts[severity]++;
    }

    finding->outside_packages |=
        finding->severity == severity && (!group->package || group->nvidias);

    /* A cause is reported once, at its worst. */
    const struct chain *last = finding->chains.n ? finding->chains.at[finding->chains.n - 1] : NULL;

    if (finding->severity == severity && observation->chain.paths.n &&
        !(last && streq(last->paths.at[0], observation->chain.paths.at[0])))
        vec_push(arena, &finding->chains, &observation->chain);
}

/* Whether a deeper cause in the same package is the one to report. */
static bool is_moot(const struct group *group, const struct observation *observation)
{
    if (group->damaged)
        return observation->cause.kind != CAUSE_OVERWRITTEN &&
               !(observation->cause.kind == CAUSE_MISSING && observation->beyond_help);
    return group->beyond_help && !observation->beyond_help;
}

/* A requirement of the package that is not installed and is named after the library; or NULL. */
static const struct requirement *unmet_requirement(struct machine *machine, struct package *package,
                                                   const char *library)
{
    const char *stem = text_slice(machine->arena, library, strcspn(library, "."));

    if (!package || package->build)
        return NULL;
    vec_each(const struct requirement, requirement,
             packages_requirements(machine->packages, package)) {
        const char *rest = text_after(requirement->name, stem);

        if (rest && (!*rest || *rest == '-') && !requirement->optional &&
            !packages_named(machine->packages, package->root, requirement->name))
            return requirement;
    }
    return NULL;
}

/* What to do about something broken that `cudashim fix` cannot supply. */
static void add_last_resort(struct findings *findings, const struct group *group,
                            const struct observation *observation)
{
    struct cli *cli = findings->cli;
    const struct cause *cause = &observation->cause;
    const char *subject = group->package ? group->package->name : "the program";

    if (cause->kind != CAUSE_MISSING)
        return;

    const struct requirement *unmet = unmet_requirement(cli->machine, group->package, cause->name);

    if (unmet) {
        struct process process =
            context_process(cli, interpreter_for_file(cli, group->package->info));
        const char *wanted = text_format(cli->arena, "%s%s", unmet->name, unmet->specifiers);

        advice_add(cli, &findings->remedies, REMEDY_PACKAGE, "%s",
                   tools_pip(cli->machine, &process, "install", text_quote(cli->arena, wanted)));
    } else if (list_matches(places_ffmpeg, cause->name))
        advice_add(
            cli, &findings->remedies, REMEDY_PACKAGE,
            "# install FFmpeg's libraries for %s, with the system's package manager or conda",
            subject);
    else if (observation->absent == ABSENT_DRIVER || observation->absent == ABSENT_DRIVER_PART)
        advice_add(cli, &findings->remedies, REMEDY_DRIVER,
                   "# install the NVIDIA driver, with its libraries");
    else if (observation->absent == ABSENT_OTHER)
        advice_add(cli, &findings->remedies, REMEDY_PACKAGE,
                   "# install the libraries that %s lacks, with the system's package manager",
                   subject);
    else if (!cli->fetched.n)
        advice_add(cli, &findings->remedies, REMEDY_PACKAGE,
                   "# no wheel has %s for this machine; get it from NVIDIA, or another build of %s",
                   cause->name, subject);
}

static void add_remedies(struct findings *findings, const struct unit *unit, enum severity severity,
                         const struct observation *observation)
{
    if (is_moot(unit->group, observation))
        return;
    if (!observation->remedies.n && observation->severity == SEVERITY_BROKEN &&
        severity != SEVERITY_RESCUED)
        add_last_resort(findings, unit->group, observation);
    /* Nothing is fetched for what would stay broken. */
    if (unit->relevance == RELEVANCE_UNKNOWN && !relevance_is_fixable(unit))
        return;
    vec_each(const struct remedy, remedy, &observation->remedies)
        if (!vec_holds(&findings->remedies, remedy))
            vec_push(findings->cli->arena, &findings->remedies, remedy);
}

static void note_verdict(struct arena *arena, struct group *group, enum severity severity,
                         const struct observation *observation)
{
    const struct cause *cause = &observation->cause;

    if (severity > group->severity || is_moot(group, observation))
        return;
    if (!group->message)
        group->message = cause->brief ? cause->brief : cause->text;
    group->severity = severity;
    if (!observation->beyond_help && vec_add(arena, &group->causes, cause->name) &&
        cause->kind == CAUSE_MISSING)
        group->missing++;
}

void findings_conclude(struct findings *findings)
{
    struct map by_cause = {0};

    devices_conclude(findings);
    relevance_decide(findings->cli->arena, &findings->units);
    vec_each(const struct unit, unit, &findings->units)
        vec_each(const struct observation, observation, &unit->observations)
            unit->group->beyond_help |=
                observation->beyond_help && relevance_of(unit, observation) == SEVERITY_BROKEN;
    for (enum severity severity = 0; severity < SEVERITY_NONE; severity++) {
        vec_each(const struct unit, unit, &findings->units) {
            struct group *group = unit->group;

            vec_each(const struct observation, observation, &unit->observations) {
                if (relevance_of(unit, observation) != severity)
                    continue;
                add_finding(findings, &by_cause, severity, group, observation);
                if (severity == SEVERITY_OPTIONAL)
                    continue;
                add_remedies(findings, unit, severity, observation);
                note_verdict(findings->cli->arena, group, severity, observation);
            }
        }
    }
}
