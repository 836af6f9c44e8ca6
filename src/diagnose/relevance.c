#include "diagnose/diagnose.h"

#include "base/hash.h"

static char *without_digits(struct arena *arena, const char *text)
{
    char *rest = text_copy(arena, text), *end = rest;

    for (; *text; text++)
        if (!is_digit(*text) && !(*text == '.' && is_digit(text[1])))
            *end++ = *text;
    *end = '\0';
    return rest;
}

void relevance_describe_build(struct findings *findings, struct unit *unit,
                              const struct object *file)
{
    struct arena *scratch = findings->cli->machine->arena;
    const struct package *package = unit->group->package;
    /* Outside a package, a number in a directory may tell unrelated installations apart. */
    const char *name = package && path_below(unit->path, package->root)
                           ? unit->path + strlen(package->root)
                           : path_base(unit->path);

    if (!strpbrk(name, DIGITS))
        return;
    unit->build.family =
        findings_keep(findings, text_format(scratch, "%.*s%s", (int)(name - unit->path), unit->path,
                                            without_digits(scratch, name)));
    unit->build.named_by_version =
        list_matches("*[0-9].[0-9]*.so*\0*/[0-9]/*\0*/[0-9][0-9]/*\0", name) ||
        (unit->cuda_major && strstr(name, text_format(scratch, "cuda%u", unit->cuda_major)));
    vec_each(const char, needed, &file->elf->needed) {
        unit->build.libraries += hash_text(without_digits(scratch, needed));
        unit->build.sonames += hash_text(needed);
    }
}

/* `best` is named like the unit, but for some numbers. They may be builds of which one is used. */
static enum relevance as_alternative(const struct unit *unit, const struct unit *best)
{
    if (!unit->opened && unit->cuda_major && best->cuda_major &&
        unit->cuda_major != best->cuda_major)
        return RELEVANCE_OPTIONAL;
    if (best->outcome == unit->outcome)
        return RELEVANCE_REQUIRED;
    if (unit->opened || unit->build.named_by_version ||
        (unit->build.libraries == best->build.libraries &&
         unit->build.sonames != best->build.sonames))
        return RELEVANCE_OPTIONAL;
    /* Nothing tells stage2.so and stage3.so from ops_pt24.so and ops_pt25.so. */
    return unit->role == ROLE_PYTHON_MODULE ? RELEVANCE_REQUIRED : RELEVANCE_UNKNOWN;
}

/* A file that lacks something other than CUDA's core may be a plugin for that thing. */
static enum relevance as_plugin(const struct unit *unit, const struct observation *observation)
{
    const struct group *group = unit->group;
    bool cuda_works = group->best == BEST_CUDA || group->best == BEST_CUDA_UNAIDED;
    bool is_tool = unit->role == ROLE_PROGRAM && group->installed;

    switch (observation->absent) {
    case ABSENT_NOTHING:
    case ABSENT_DRIVER:
        break;
    case ABSENT_OTHER:
        if (!group->installed || group->best == BEST_NOTHING ||
            !(cuda_works || observation->direct || is_tool))
            break;
        if (cuda_works || group->fixable || !unit->uses_cuda)
            return RELEVANCE_OPTIONAL;
        /* It is the package's only way to a GPU, but the rest may work without one. */
        return unit->role == ROLE_PYTHON_MODULE ? RELEVANCE_REQUIRED : RELEVANCE_UNKNOWN;
    case ABSENT_ADDON:
        /* The package is then reported for the other module, which it will use once fixed. */
        if (group->fixable && observation->direct && !observation->remedies.n)
            return RELEVANCE_OPTIONAL;
        /* fall through */
    case ABSENT_DRIVER_PART:
        if (cuda_works && (unit->role == ROLE_PROGRAM ? is_tool : observation->direct))
            return RELEVANCE_OPTIONAL;
        break;
    case ABSENT_CORE:
        return is_tool && cuda_works ? RELEVANCE_OPTIONAL : RELEVANCE_REQUIRED;
    }
    return RELEVANCE_REQUIRED;
}

static enum relevance lesser(enum relevance a, enum relevance b)
{
    return a == RELEVANCE_REQUIRED || b == RELEVANCE_OPTIONAL ? b : a;
}

static enum relevance decide(const struct unit *unit, const struct unit *best)
{
    enum relevance relevance = unit->parent ? unit->parent->relevance : RELEVANCE_REQUIRED;

    if (unit->role == ROLE_OPTIONAL ||
        (unit->role == ROLE_FALLBACK && unit->group->best == BEST_CUDA_UNAIDED))
        return RELEVANCE_OPTIONAL;
    if (best)
        relevance = lesser(relevance, as_alternative(unit, best));
    if (unit->role != ROLE_REQUIRED && !unit->opened)
        vec_each(const struct observation, observation, &unit->observations)
            relevance = lesser(relevance, as_plugin(unit, observation));
    return relevance;
}

bool relevance_is_fixable(const struct unit *unit)
{
    vec_each(const struct observation, observation, &unit->observations)
        if (observation->severity == SEVERITY_BROKEN && observation->absent != ABSENT_DRIVER &&
            !observation->remedies.n)
            return false;
    return true;
}

static enum best achievement(const struct unit *unit)
{
    if (unit->outcome == OUTCOME_BROKEN || (unit->opened && unit->outcome != OUTCOME_FINE))
        return BEST_NOTHING;
    if (unit->cuda_major && unit->outcome == OUTCOME_FINE)
        return BEST_CUDA_UNAIDED;
    if (unit->uses_cuda)
        return BEST_CUDA;
    return unit->opened ? BEST_NOTHING : BEST_WITHOUT_CUDA;
}

void relevance_decide(struct arena *arena, const struct vec *units)
{
    struct map best_of_family = {0};

    vec_each(struct unit, unit, units) {
        struct group *group = unit->group;
        void **slot =
            unit->build.family ? map_slot(arena, &best_of_family, unit->build.family) : NULL;
        const struct unit *best = slot ? *slot : NULL;

        /* Among equals, the build for the newest CUDA major. */
        if (slot && (!best || unit->outcome < best->outcome ||
                     (unit->outcome == best->outcome && unit->cuda_major >= best->cuda_major)))
            *slot = unit;
        if (achievement(unit) > group->best)
            group->best = achievement(unit);
        group->fixable |= unit->outcome == OUTCOME_BROKEN && unit->uses_cuda && !unit->opened &&
                          relevance_is_fixable(unit);
    }
    vec_each(struct unit, unit, units) {
        struct group *group = unit->group;

        unit->relevance =
            decide(unit, unit->build.family ? map_get(&best_of_family, unit->build.family) : NULL);

        bool counts = unit->relevance != RELEVANCE_OPTIONAL;

        group->uses_cuda |= unit->uses_cuda && (counts || !unit->opened);
        if (counts && unit->cuda_major &&
            (!group->cuda_major || (unit->role == ROLE_REQUIRED && !unit->opened)))
            group->cuda_major = unit->cuda_major;
    }
}

enum severity relevance_of(const struct unit *unit, const struct observation *observation)
{
    bool broken = observation->severity == SEVERITY_BROKEN;

    if (unit->group->moot)
        return SEVERITY_NONE;
    if (observation->withheld && (unit->group->cuda_major || unit->group->declared) &&
        !(broken && unit->relevance == RELEVANCE_REQUIRED))
        return SEVERITY_WARNING;
    if (unit->relevance == RELEVANCE_REQUIRED || observation->absent == ABSENT_DRIVER ||
        (unit->group->nvidias && observation->cause.kind == CAUSE_SIBLINGS))
        return observation->severity;
    if (unit->relevance == RELEVANCE_UNKNOWN)
        return broken ? SEVERITY_WARNING : observation->severity;
    return broken ? SEVERITY_OPTIONAL : SEVERITY_NONE;
}
