#include "config/abi.h"

#include "base/text.h"
#include "config/builtin.h"

#define ARROW " -> "

static struct abi_pair read_pair(struct arena *arena, const char *name)
{
    struct vec section = builtin_section(arena, builtin_abi, name);
    const char *policy = builtin_value(&section, "policy");
    const char *checked = builtin_value(&section, "checked");

    if (!policy)
        return (struct abi_pair){0};
    return (struct abi_pair){
        .policy = streq(policy, "substitute") ? ABI_SUBSTITUTE
                  : streq(policy, "opt-in")   ? ABI_OPT_IN
                                              : ABI_NEVER,
        .reason = builtin_value(&section, "reason"),
        .checked = checked ? version_major(checked) : 0,
        .removed = builtin_list(arena, &section, "removed"),
        .changed = builtin_list(arena, &section, "changed"),
    };
}

/* By majors alone: libcudart.so.11.8.89 is a libcudart.so.11.0. */
static bool between(const char *version, const char *a, const char *b)
{
    unsigned major = version_major(version), x = version_major(a), y = version_major(b);

    return (x <= major && major <= y) || (y <= major && major <= x);
}

static void infer(struct catalog *catalog, const struct libname *requested,
                  const struct libname *substitute, struct abi_pair *pair)
{
    struct arena *arena = catalog->arena;
    struct vec names =
        builtin_names(arena, builtin_abi, text_format(arena, "%s.so.", requested->stem));

    vec_each(const char, name, &names) {
        const char *arrow = strstr(name, ARROW);
        const char *from =
            catalog_name(catalog, text_slice(arena, name, (size_t)(arrow - name)))->version;
        const char *to = catalog_name(catalog, arrow + strlen(ARROW))->version;

        if (!between(from, requested->version, substitute->version) ||
            !between(to, requested->version, substitute->version))
            continue;

        struct abi_pair inner = read_pair(arena, name);

        vec_each(const char, symbol, &inner.changed)
            vec_add(arena, &pair->changed, symbol);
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
    *pair =
        read_pair(arena, text_format(arena, "%s" ARROW "%s", requested->full, substitute->full));
    if (pair->policy == ABI_UNKNOWN && streq(requested->stem, substitute->stem) &&
        *requested->version && *substitute->version)
        infer(catalog, requested, substitute, pair);
    return pair;
}
