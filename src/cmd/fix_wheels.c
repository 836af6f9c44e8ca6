#include "cmd/cmd.h"

static bool is_listed(const struct fixer *f, const char *requirement)
{
    vec_each(const struct wheel, earlier, &f->wheels)
        if (streq(earlier->requirement, requirement))
            return true;
    return false;
}

static void add(struct fixer *f, struct vec *wheels, struct wheel *wheel)
{
    if (is_listed(f, wheel->requirement))
        return;
    vec_push(f->cli->arena, wheels, wheel);
    vec_push(f->cli->arena, &f->wheels, wheel);
}

/* The files of a fetched library show what it needs. Before that, only the catalog does. */
static void add_linked(struct fixer *f, struct vec *wheels, const struct wheel *wheel)
{
    struct cli *cli = f->cli;
    struct machine *machine = cli->machine;
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec releases = catalog_wheel(machine, catalog_package(cli->arena, wheel->requirement));
    unsigned cuda_major = ((const struct release *)releases.at[0])->cuda_major;

    list_each(stem, table_text(catalog_name(machine, wheel->soname)->library->links)) {
        struct vec sonames = catalog_sonames(machine, catalog_compose(machine, stem, "")->library,
                                             cuda_major_bit(cuda_major));
        const char *soname = sonames.n ? sonames.at[sonames.n - 1] : NULL;
        const struct plan *plan = soname ? context_plan(cli, soname, FIX_FAILURES) : NULL;
        const struct remap *remap = plan ? plan->root->remap : NULL;

        if (!plan ||
            (plan->outcome != OUTCOME_BROKEN && !(remap && remap->pair && cli->wants_real_copies)))
            continue;

        const char *requirement = installer_requirement(
            machine, &process, &(struct wanted){catalog_name(machine, soname), cuda_major});

        if (requirement)
            add(f, wheels, arena_make(cli->arena, struct wheel, requirement, .soname = soname));
    }
}

/* Whether the store has a release that the lock's line allows, so that nothing need be asked. */
static bool is_stored(const struct fixer *f, const struct wheel *wheel)
{
    struct vec wheels = wheels_list(f->cli, f->store.searched);

    vec_each(const struct stored_wheel, stored, &wheels)
        if (wheels_match(f->cli, stored, wheel->requirement) && wheels_soname(f->cli, stored) &&
            (!wheel->hashes.n || (stored->hash && vec_has(&wheel->hashes, stored->hash))))
            return true;
    return false;
}

struct vec fix_next_wheels(struct fixer *f)
{
    struct cli *cli = f->cli;
    struct vec wheels = {0};

    if (f->follows_lock) {
        vec_each(struct wheel, wheel, &f->locked)
            if (!is_stored(f, wheel))
                add(f, &wheels, wheel);
        return wheels;
    }
    /* The remedies for what is broken come first, so a wheel is optional only if it is for all. */
    vec_each(const struct remedy, remedy, &f->examination->findings.remedies)
        if (remedy->requirement)
            add(f, &wheels,
                arena_make(cli->arena, struct wheel, remedy->requirement, .soname = remedy->soname,
                           .optional = remedy->kind == REMEDY_REAL_COPY));
    if (cli->options & OPTION_DRY_RUN)
        vec_each(const struct wheel, wheel, &wheels)
            add_linked(f, &wheels, wheel);
    return wheels;
}

bool fix_remove_unlocked(const struct fixer *f)
{
    struct cli *cli = f->cli;
    struct vec wheels = wheels_list(cli, f->store.searched), others = {0};

    vec_each(const struct stored_wheel, stored, &wheels) {
        bool named = false, allowed = false;

        vec_each(const struct wheel, wheel, &f->locked) {
            named |= stored->name &&
                     streq(stored->name, catalog_package(cli->arena, wheel->requirement));
            allowed |= wheels_match(cli, stored, wheel->requirement);
        }
        if (named && !allowed && wheels_soname(cli, stored))
            vec_push(cli->arena, &others, stored);
    }
    return !others.n || wheels_remove(cli, &f->store, f->store.searched, &others);
}

/* Whether what was checked gets a library from that wheel. */
static bool is_in_use(const struct fixer *f, const struct stored_wheel *stored)
{
    vec_each(const struct finding, finding, &f->examination->findings.list)
        if (finding->cause.path && path_below(finding->cause.path, stored->dir))
            return true;
    return false;
}

struct vec fix_wheels_to_lock(const struct fixer *f)
{
    struct cli *cli = f->cli;
    struct vec stored_wheels = wheels_list(cli, f->store.searched), wheels = {0};

    vec_each(const struct stored_wheel, stored, &stored_wheels)
        if (wheels_soname(cli, stored) && (!f->store.shared || is_in_use(f, stored)))
            vec_push(cli->arena, &wheels,
                     arena_make(cli->arena, struct wheel,
                                text_format(cli->arena, "%s==%s", stored->name, stored->version),
                                vec_of(cli->arena, stored->hash)));
    vec_each(const struct wheel, wheel, &f->wheels)
        if (wheel->status == WHEEL_PLANNED)
            vec_push(cli->arena, &wheels, wheel);
    return wheels;
}
