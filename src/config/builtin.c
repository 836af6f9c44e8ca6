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

static struct builtin *section_at(struct arena *arena, const char *begin, const char *next)
{
    return arena_make(arena, struct builtin, begin, next ? next - 1 : strchr(begin, '\0'));
}

struct vec builtin_sections(struct arena *arena, const char *file)
{
    struct vec sections = {0};

    for (const char *at = next_section(file), *next; at; at = next)
        vec_push(arena, &sections, section_at(arena, at, next = next_section(at)));
    return sections;
}

/* Whether `text` is `word`, followed by `end`. */
static bool begins(const char *text, const char *word, char end)
{
    while (*word && *word == *text)
        word++, text++;
    return !*word && *text == end;
}

const struct builtin *builtin_among(const struct vec *sections, const char *name)
{
    vec_each(const struct builtin, section, sections)
        if (begins(section->begin, name, ']'))
            return section;
    return NULL;
}

const struct builtin *builtin_section(struct arena *arena, const char *file, const char *name)
{
    for (const char *at = file; (at = next_section(at));)
        if (begins(at, name, ']'))
            return section_at(arena, at, next_section(at));
    return NULL;
}

char *builtin_name(struct arena *arena, const struct builtin *section)
{
    return text_slice(arena, section->begin, strcspn(section->begin, "]"));
}

/* The next value of `key` in a line after `*at`, which is moved on; NULL after the last. */
static char *next_value(struct arena *arena, const struct builtin *section, const char *key,
                        const char **at)
{
    while ((*at = strchrnul(*at, '\n') + 1) < section->end) {
        if (!begins(*at, key, ' '))
            continue;

        const char *value = *at + strlen(key) + strlen(" = ");

        return text_trim(arena, value, strcspn(value, ";\n"));
    }
    return NULL;
}

const char *builtin_value(struct arena *arena, const struct builtin *section, const char *key)
{
    const char *at = section ? section->begin : NULL;

    return at ? next_value(arena, section, key, &at) : NULL;
}

bool builtin_flag(struct arena *arena, const struct builtin *section, const char *key)
{
    const char *value = builtin_value(arena, section, key);

    return value && streq(value, "yes");
}

struct vec builtin_rows(struct arena *arena, const struct builtin *section, const char *key)
{
    const char *at = section ? section->begin : NULL;
    struct vec rows = {0};

    for (const char *row; at && (row = next_value(arena, section, key, &at));)
        vec_push(arena, &rows, row);
    return rows;
}

/* Cuts `value` up in place. */
static void split(struct arena *arena, char *value, char separator, struct vec *fields)
{
    for (bool more = *value; more;) {
        char *end = strchrnul(value, separator), *next = end + 1;

        more = *end;
        while (*value == ' ' && value < end)
            value++;
        while (end > value && end[-1] == ' ')
            end--;
        *end = '\0';
        vec_push(arena, fields, value);
        value = next;
    }
}

struct vec builtin_list(struct arena *arena, const struct builtin *section, const char *key)
{
    struct vec rows = builtin_rows(arena, section, key), items = {0};

    vec_each(char, row, &rows)
        split(arena, row, ',', &items);
    return items;
}

struct vec builtin_split(struct arena *arena, const char *value, char separator)
{
    struct vec fields = {0};

    split(arena, text_copy(arena, value), separator, &fields);
    return fields;
}
