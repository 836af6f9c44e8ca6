#include "config/abi.h"

#include "base/text.h"
#include "elf/alias.h"

#define ARROW " -> "

static struct alias_filter *read_filter(struct arena *arena, const char *row)
{
    struct vec fields = builtin_split(arena, row, ' ');

    return arena_make(arena, struct alias_filter, .function = fields.at[0],
                      .argument = version_major(fields.at[1]), .value = version_major(fields.at[2]),
                      .status = version_major(fields.at[3]));
}

static struct abi_pair read_pair(struct arena *arena, const struct builtin *section)
{
    if (!section)
        return (struct abi_pair){0};

    const char *policy = builtin_value(arena, section, "policy");
    const char *checked = builtin_value(arena, section, "checked");
    struct abi_pair pair = {
        .policy = streq(policy, "substitute") ? ABI_SUBSTITUTE
                  : streq(policy, "opt-in")   ? ABI_OPT_IN
                                              : ABI_NEVER,
        .reason = builtin_value(arena, section, "reason"),
        .checked = checked ? version_major(checked) : 0,
        .removed = builtin_list(arena, section, "removed"),
        .changed = builtin_list(arena, section, "changed"),
        .filters = builtin_rows(arena, section, "refuses"),
    };

    for (size_t i = 0; i < pair.filters.n; i++)
        pair.filters.at[i] = read_filter(arena, pair.filters.at[i]);
    return pair;
}

/* The two sonames in a section's name. */
static struct abi_boundary read_names(struct catalog *catalog, const struct builtin *section)
{
    char *name = builtin_name(catalog->arena, section), *arrow = strstr(name, ARROW);

    *arrow = '\0';
    return (struct abi_boundary){.older = catalog_name(catalog, name),
                                 .newer = catalog_name(catalog, arrow + strlen(ARROW))};
}

/* By majors alone: libcudart.so.11.8.89 is a libcudart.so.11.0. */
static bool between(const struct libname *name, const struct libname *a, const struct libname *b)
{
    unsigned major = version_major(name->version);
    unsigned x = version_major(a->version), y = version_major(b->version);

    return (x <= major && major <= y) || (y <= major && major <= x);
}

static void infer(struct catalog *catalog, const struct libname *requested,
                  const struct libname *substitute, struct abi_pair *pair)
{
    struct arena *arena = catalog->arena;
    struct vec sections = builtin_sections(arena, builtin_abi);
    const char *prefix = text_format(arena, "%s.so.", requested->stem);

    vec_each(const struct builtin, section, &sections) {
        if (!text_after(section->begin, prefix))
            continue;

        struct abi_boundary names = read_names(catalog, section);

        if (!between(names.older, requested, substitute) ||
            !between(names.newer, requested, substitute))
            continue;

        struct abi_pair inner = read_pair(arena, section);

        vec_each(const char, symbol, &inner.changed)
            vec_add(arena, &pair->changed, symbol);
        vec_extend(arena, &pair->filters, &inner.filters);
        if (inner.policy == ABI_NEVER) {
            pair->policy = ABI_NEVER;
            pair->reason = inner.reason;
        }
    }
}

const struct abi_pair *abi_find(struct catalog *catalog, const struct libname *requested,
                                const struct libname *substitute)
{
    struct arena *arena = catalog->arena;
    struct abi_pair *pair = arena_new(arena, struct abi_pair);

    requested = catalog_name(catalog, requested->soname);
    substitute = catalog_name(catalog, substitute->soname);

    const char *name = text_format(arena, "%s" ARROW "%s", requested->full, substitute->full);

    *pair = read_pair(arena, builtin_section(arena, builtin_abi, name));
    if (pair->policy == ABI_UNKNOWN && streq(requested->stem, substitute->stem) &&
        *requested->version && *substitute->version)
        infer(catalog, requested, substitute, pair);
    return pair;
}

static bool has_any(struct arena *arena, const struct map *functions, const struct builtin *section,
                    const char *key)
{
    struct vec listed = builtin_list(arena, section, key);

    vec_each(const char, function, &listed)
        if (map_get(functions, function))
            return true;
    return false;
}

static bool are_adjacent(struct catalog *catalog, const struct abi_boundary *names)
{
    struct vec sonames = catalog_sonames(catalog, names->older->library, ALL_GENERATIONS);

    for (size_t i = 1; i < sonames.n; i++)
        if (streq(sonames.at[i - 1], names->older->full))
            return streq(sonames.at[i], names->newer->full);
    return false;
}

struct vec abi_boundaries(struct catalog *catalog, const struct map *functions)
{
    struct arena *arena = catalog->arena;
    struct vec sections = functions->n ? builtin_sections(arena, builtin_abi) : (struct vec){0};
    struct vec boundaries = {0};

    vec_each(const struct builtin, section, &sections) {
        struct abi_boundary boundary = read_names(catalog, section);

        if (!are_adjacent(catalog, &boundary))
            continue;
        boundary.before = has_any(arena, functions, section, "removed");
        if (boundary.before != has_any(arena, functions, section, "added"))
            vec_push(arena, &boundaries, arena_dup(arena, &boundary, sizeof(boundary)));
    }
    return boundaries;
}
