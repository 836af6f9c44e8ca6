#include "config/builtin.h"

#include "base/text.h"

/* The name of the next section, as a pointer into the file, or NULL. */
static const char *next_section(const char *at)
{
    while ((at = strchr(at + 1, '[')))
        if (at[-1] == '\n')
            return at + 1;
    return NULL;
}

struct vec builtin_index(struct arena *arena, const char *file)
{
    struct vec index = {0};

    for (const char *at = file; (at = next_section(at));)
        vec_push(arena, &index, at);
    return index;
}

static bool is_named(const char *section, const char *name)
{
    while (*name && *name == *section)
        name++, section++;
    return !*name && *section == ']';
}

struct vec builtin_lookup(struct arena *arena, const struct vec *index, const char *name)
{
    for (size_t i = 0; i < index->n; i++) {
        if (!is_named(index->at[i], name))
            continue;

        const char *begin = strchrnul(index->at[i], '\n');
        const char *end =
            i + 1 < index->n ? (const char *)index->at[i + 1] - 1 : strchr(begin, '\0');

        return syntax_read(arena, begin, (size_t)(end - begin));
    }
    return (struct vec){0};
}

struct vec builtin_section(struct arena *arena, const char *file, const char *name)
{
    struct vec index = builtin_index(arena, file);

    return builtin_lookup(arena, &index, name);
}

struct vec builtin_names(struct arena *arena, const char *file, const char *prefix)
{
    struct vec index = builtin_index(arena, file), names = {0};

    vec_each(const char, at, &index)
        if (text_after(at, prefix))
            vec_push(arena, &names, text_slice(arena, at, strcspn(at, "]")));
    return names;
}

const char *builtin_value(const struct vec *section, const char *key)
{
    vec_each(const struct syntax_entry, entry, section)
        if (streq(entry->key, key))
            return entry->value;
    return NULL;
}

struct vec builtin_list(struct arena *arena, const struct vec *section, const char *key)
{
    struct vec items = {0};

    vec_each(const struct syntax_entry, entry, section)
        if (streq(entry->key, key))
            syntax_items(arena, entry->value, ",", &items);
    return items;
}
