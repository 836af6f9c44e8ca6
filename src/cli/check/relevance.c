#include "cli/check/relevance.h"

#include <stdio.h>

#include "base/text.h"
#include "config/hosts.h"

/* Whether one of the words comes before `number` in `path`, with at most a separator between. */
static bool follows_word(const struct vec *words, const char *path, const char *number)
{
    const char *end = number - (strchr("-_.", number[-1]) != NULL), *start = end;

    while (start > path && strchr(LETTERS, start[-1]))
        start--;
    vec_each(const char, word, words)
        if (text_after(start, word) == end)
            return true;
    return false;
}

/* One list serves all the packages that have the same section, of which there may be thousands. */
static const struct vec *version_words(struct findings *findings, struct group *group)
{
    struct arena *arena = findings->cli->arena, *scratch = findings->cli->machine->arena;

    if (group->version_words)
        return group->version_words;

    const struct builtin *section = hosts_package_traits(scratch, group->package->name);
    void **slot = map_slot(arena, &findings->version_words, builtin_name(scratch, section));

    if (!*slot) {
        struct vec *words = *slot = arena_new(arena, struct vec);
        struct vec own = builtin_list(arena, section, "versions");

        *words = builtin_list(arena, builtin_section(arena, builtin_packages, "*"), "versions");
        vec_extend(arena, words, &own);
    }
    return group->version_words = *slot;
}

/* The 3 of conv3d or stage3 is none. The number runs from `number` to `end`, in the unit's path. */
static bool is_version(struct findings *findings, const struct unit *unit, const char *number,
                       const char *end)
{
    const char *name = number;
    char generation[3 * sizeof(unsigned) + 1];

    while (name > unit->path && name[-1] != '/')
        name--;
    /* Outside a package, other numbers may tell unrelated installations apart. */
    if (!unit->group->package)
        return memmem(name, (size_t)(number - name), "cu", 2);
    (void)snprintf(generation, sizeof(generation), "%u", unit->generation);
    if ((name == number && *end == '/') || number + strspn(number, DIGITS) < end ||
        (unit->generation && text_after(number, generation)))
        return true;
    return follows_word(version_words(findings, unit->group), unit->path, number);
}

const char *relevance_variant_key(struct findings *findings, const struct unit *unit)
{
    const struct package *package = unit->group->package;
    char *key = text_copy(findings->cli->arena, unit->path),
         *out = key + (package ? strlen(package->root) : 0);

    for (const char *c = unit->path + (out - key), *end; *c; c = end) {
        for (end = c + 1; is_digit(*c) && (is_digit(*end) || (*end == '.' && is_digit(end[1])));)
            end++;
        if (!is_digit(*c) || !is_version(findings, unit, c, end))
            out = mempcpy(out, c, (size_t)(end - c));
    }
    *out = '\0';
    return streq(key, unit->path) ? NULL : key;
}

/* Whether the package can do without what is absent, and so without the unit. */
static bool excuses(const struct unit *unit, const struct observation *observation)
{
    const struct group *group = unit->group;

    switch (observation->absent) {
    case ABSENT_NOTHING:
    case ABSENT_DRIVER:
        return false;
    case ABSENT_OTHER:
        return group->installed &&
               (group->cuda_works || (group->works && (observation->direct || unit->executable)));
    case ABSENT_ADDON:
        /* The package is then reported for the other module, which it will use once mended. */
        if (group->cuda_mendable && observation->direct && !observation->remedies.n)
            return true;
        /* fall through */
    case ABSENT_DRIVER_PART:
        return group->cuda_works && (unit->executable ? group->installed : observation->direct);
    case ABSENT_CORE:
        break;
    }
    return unit->executable && group->installed && group->cuda_works;
}

static bool file_matters(const struct unit *unit)
{
    if (unit->named || unit->of_host)
        return true;
    /* NVIDIA's libraries matter as part of what loads them. */
    if (unit->group->nvidias)
        return false;
    vec_each(const struct observation, observation, &unit->observations)
        if (excuses(unit, observation))
            return false;
    return true;
}

/* A string is only a hint that a library will be opened. */
static bool opening_matters(const struct unit *unit)
{
    bool firm = unit->named || (unit->grounds & GROUNDS_FUNCTIONS);

    if (unit->parent && !unit->parent->matters)
        return false;
    if (unit->outcome == OUTCOME_FINE || (unit->grounds & GROUNDS_NEEDED))
        return true;
    if (unit->driver)
        return unit->named && unit->outcome == OUTCOME_RESCUED;
    if (unit->dispensable || unit->group->nvidias)
        return false;
    if (unit->addon)
        return firm &&
               (unit->outcome == OUTCOME_RESCUED ? unit->named || !unit->group->cuda_works_unaided
                                                 : unit->named && unit->has_candidate);
    return firm || ((unit->grounds & (GROUNDS_SONAME | GROUNDS_DECLARED)) &&
                    !unit->group->cuda_works_unaided);
}

/* Of alternatives, the one that fares best; among equals, that for the newest generation. */
static struct map choose_variants(struct arena *arena, const struct vec *units)
{
    struct map chosen = {0};

    vec_each(struct unit, unit, units) {
        void **slot = unit->variant_of ? map_slot(arena, &chosen, unit->variant_of) : NULL;
        const struct unit *best = slot ? *slot : NULL;

        if (slot && (!best || unit->outcome < best->outcome ||
                     (unit->outcome == best->outcome && unit->generation >= best->generation)))
            *slot = unit;
    }
    return chosen;
}

static bool is_mendable(const struct unit *unit)
{
    vec_each(const struct observation, observation, &unit->observations)
        if (observation->severity == SEVERITY_BROKEN && observation->absent != ABSENT_DRIVER &&
            !observation->remedies.n)
            return false;
    return true;
}

void relevance_decide(struct arena *arena, const struct vec *units)
{
    struct map chosen = choose_variants(arena, units);

    vec_each(const struct unit, unit, units) {
        struct group *group = unit->group;

        if (unit->outcome == OUTCOME_BROKEN) {
            group->cuda_mendable |= unit->uses_cuda && !unit->grounds && is_mendable(unit);
            continue;
        }
        group->works |= !unit->grounds;
        group->cuda_works |= unit->uses_cuda && (!unit->grounds || unit->outcome == OUTCOME_FINE);
        group->cuda_works_unaided |= unit->generation && unit->outcome == OUTCOME_FINE;
    }
    vec_each(struct unit, unit, units) {
        const struct unit *best = unit->variant_of ? map_get(&chosen, unit->variant_of) : unit;
        struct group *group = unit->group;

        /* Files that fare alike, for one generation, may as well be parts of one whole. */
        bool outdone = best->outcome != unit->outcome ||
                       (!unit->grounds && best->generation != unit->generation);

        unit->matters = !outdone && (unit->grounds ? opening_matters(unit) : file_matters(unit));
        group->uses_cuda |= unit->uses_cuda && (unit->matters || !unit->grounds);
        if (unit->matters && unit->generation && (!group->generation || unit->of_host))
            group->generation = unit->generation;
    }
}

enum severity relevance_of(const struct unit *unit, const struct observation *observation)
{
    /* A machine without a driver is not a fault of the packages. */
    if (observation->absent == ABSENT_DRIVER || (observation->absent && unit->driver))
        return unit->named && !unit->grounds            ? observation->severity
               : unit->named && observation->remedies.n ? SEVERITY_WARNING
                                                        : SEVERITY_OPTIONAL;
    if (unit->matters || (unit->group->nvidias && streq(observation->cause.kind, "siblings")))
        return observation->severity;
    return observation->severity == SEVERITY_BROKEN ? SEVERITY_OPTIONAL : SEVERITY_COUNT;
}
