#include "cli/check/relevance.h"

#include "base/text.h"

/* Whether the number at `digits`, after the text from `begin` to `end`, is as in conv3d or fp16. */
static bool is_measure(const char *begin, const char *end, const char *digits)
{
    const char *after = digits + strspn(digits, DIGITS);

    while (end > begin && is_digit(end[-1]))
        end--;
    return after > digits &&
           ((*after == 'd' && strchr("._/", after[1])) ||
            (end - begin >= 3 && (text_after(end - 2, "fp") || text_after(end - 2, "bf") ||
                                  text_after(end - 3, "int"))));
}

const char *relevance_variant_key(struct arena *arena, const struct package *package,
                                  const char *path)
{
    char *key = text_copy(arena, path), *end = key + (package ? strlen(package->root) : 0);
    bool in_version = package, any = false;

    /* Outside a package, only a number after "cu" in the same name is taken for a version. */
    for (const char *c = end; *c; c++) {
        in_version = package || (*c != '/' && (in_version || text_after(c, "cu")));
        if (in_version && (is_digit(*c) || (*c == '.' && is_digit(c[1]))) &&
            !is_measure(key, end, c))
            any = true;
        else
            *end++ = *c;
    }
    *end = '\0';
    return any ? key : NULL;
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
