#include "config/builtin.h"

#include "base/text.h"

/* The name of the next section that begins with `prefix`, as a pointer into the file, or NULL. */
static const char *next_section(const char *at, const char *prefix)
{
    size_t length = strlen(prefix);

    while ((at = strchr(at + 1, '[')))
        if (at[-1] == '\n' && strncmp(at + 1, prefix, length) == 0)
            return at + 1;
    return NULL;
}

struct vec builtin_section(struct arena *arena, const char *file, const char *name)
{
    const char *begin = file;

    do {
        if (!(begin = next_section(begin, name)))
            return (struct vec){0};
    } while (begin[strlen(name)] != ']');
    begin = strchrnul(begin, '\n');

    const char *next = next_section(begin, "");

    return syntax_read(arena, begin, next ? (size_t)(next - begin) - 1 : strlen(begin));
}

struct vec builtin_names(struct arena *arena, const char *file, const char *prefix)
{
    struct vec names = {0};

    for (const char *at = file; (at = next_section(at, prefix));)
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
