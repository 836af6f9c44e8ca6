#include "config/hosts.h"

#include "base/text.h"

static struct vec read_getters(struct arena *arena, const struct builtin *section, const char *key)
{
    struct vec getters = builtin_rows(arena, section, key);

    for (size_t i = 0; i < getters.n; i++) {
        struct vec fields = builtin_split(arena, getters.at[i], ':');

        getters.at[i] =
            arena_make(arena, struct getter, fields.at[0], builtin_split(arena, fields.at[1], ','));
    }
    return getters;
}

struct vec hosts_read(struct arena *arena)
{
    struct vec sections = builtin_sections(arena, builtin_hosts), hosts = {0};

    vec_each(const struct builtin, section, &sections) {
        struct host *host = arena_new(arena, struct host);

        *host = (struct host){
            .name = builtin_name(arena, section),
            .first = builtin_value(arena, section, "first"),
            .libraries = builtin_list(arena, section, "library"),
            .links = builtin_list(arena, section, "links"),
            .exports = builtin_list(arena, section, "exports"),
            .structs = read_getters(arena, section, "struct"),
            .handles = read_getters(arena, section, "handle"),
        };
        vec_push(arena, &hosts, host);
    }
    return hosts;
}

bool hosts_same_layout(struct arena *arena, const char *name, unsigned a, unsigned b)
{
    const struct builtin *newer =
        builtin_section(arena, builtin_generations, text_format(arena, "%u", a > b ? a : b));
    struct vec layouts = builtin_rows(arena, newer, "layout");

    return a == b || vec_has(&layouts, text_format(arena, "%s %u", name, a > b ? b : a));
}

const struct builtin *hosts_package_traits(struct arena *arena, const char *package)
{
    struct vec sections = builtin_sections(arena, builtin_packages);

    vec_each(const struct builtin, section, &sections)
        if (text_matches(builtin_name(arena, section), package))
            return section;
    return NULL;
}
