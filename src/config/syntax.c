/*
 * inih tells keys from comments and mistakes. How much of a line or a section's name it keeps, and
 * what it makes of indentation, depend on how the distribution built it. So it is shown the start
 * of each line, unindented, and names and values are then taken from the whole line.
 */
#include "config/config.h"

#include <ini.h>

#include "base/text.h"

struct line_source {
    struct arena *arena;
    const char *next, *end;
    const char *line; /* trimmed */
    unsigned number;
    bool indented;
    bool pending; /* inih has the line, and has not called it a key */
    struct vec entries;
};

static struct syntax_entry *add(struct line_source *r, const char *key, const char *value)
{
    struct syntax_entry *entry = arena_new(r->arena, struct syntax_entry);

    *entry = (struct syntax_entry){r->number, key, value, NULL};
    vec_push(r->arena, &r->entries, entry);
    return entry;
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

/*
 * A comment begins at # or ; after a blank or a closing quote. Quotes count where an item
 * begins.
 */
static const char *without_comment(struct arena *arena, const char *text)
{
    bool item_begins = true, comment_may = true;
    const char *at = strpbrk(text, "#;") ? text : strchr(text, '\0'), *close;

    for (; *at && !(comment_may && (*at == '#' || *at == ';')); at++) {
        bool blank = *at == ' ' || *at == '\t';

        comment_may = blank;
        if (item_begins && is_quote(*at) && (close = strchr(at + 1, *at))) {
            at = close;
            comment_may = true;
        }
        item_begins = *at == ',' || (item_begins && blank);
    }
    return text_trim(arena, text, (size_t)(at - text));
}

static void add_section(struct line_source *r)
{
    const char *line = without_comment(r->arena, r->line), *close = strrchr(line, ']');
    struct syntax_entry *entry = add(r, NULL, line);

    if (!close)
        entry->error = "the section's name lacks its closing ]";
    else if (close[1] && close[1] != ';' && close[1] != '#')
        entry->error = "there is text after the section's name";
    else
        entry->value = text_trim(r->arena, line + 1, (size_t)(close - line) - 1);
}

/* A line without a key continues the value above, if it is indented or that ends in a comma. */
static void add_stray(struct line_source *r)
{
    struct syntax_entry *last = r->entries.n ? r->entries.at[r->entries.n - 1] : NULL;

    if (last && last->key && !last->error && (r->indented || text_ends(last->value, ",")))
        last->value = text_format(r->arena, "%s%s%s", last->value, *last->value ? "," : "",
                                  without_comment(r->arena, r->line));
    else
        add(r, "", r->line)->error = "expected [name] or key = value";
}

static void take_line(struct line_source *r)
{
    const char *begin = r->next, *stop = begin;

    while (stop < r->end && *stop != '\n' && *stop != '\r')
        stop++;
    r->next = stop + (r->end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n' ? 2 : stop < r->end);
    r->number++;
    if (stop - begin >= 3 && memcmp(begin, "\xef\xbb\xbf", 3) == 0)
        begin += 3;
    r->indented = begin < stop && (*begin == ' ' || *begin == '\t');
    r->line = text_trim(r->arena, begin, (size_t)(stop - begin));
}

static char *on_read(char *buffer, int size, void *context)
{
    struct line_source *r = context;

    if (r->pending)
        add_stray(r);
    r->pending = false;
    if (r->next == r->end)
        return NULL;
    take_line(r);
    if (*r->line == '[')
        add_section(r);
    else
        r->pending = *r->line && *r->line != '#' && *r->line != ';';

    size_t shown = r->pending ? strnlen(r->line, (size_t)size - 3) : 0;

    memcpy(mempcpy(buffer, r->line, shown), "\n", 2);
    return buffer;
}

static int on_key(void *context, const char *section, const char *name, const char *value)
{
    struct line_source *r = context;
    char *key = text_lower(r->arena, text_trim(r->arena, name, strlen(name)));
    const char *separator = strpbrk(r->line, "=:");

    (void)section;
    /* A continued list of paths may hold a colon. */
    if (!value || !separator || *key == '/')
        return 1;
    for (char *dash = key; (dash = strchr(dash, '-'));)
        *dash = '_';
    add(r, key, without_comment(r->arena, separator + 1));
    r->pending = false;
    return 1;
}

struct vec syntax_read(struct arena *arena, const char *text, size_t size)
{
    struct line_source r = {.arena = arena, .next = text, .end = text + size};

    ini_parse_stream(on_read, &r, on_key, &r);
    return r.entries;
}

const char *syntax_items(struct arena *arena, const char *value, const char *separators,
                         struct vec *items)
{
    while (*(value += strspn(value, " \t"))) {
        const char *end;

        if (is_quote(*value)) {
            end = strchr(value + 1, *value);
            if (!end)
                return "a quote is not closed";
            vec_push(arena, items, text_slice(arena, value + 1, (size_t)(end - value) - 1));
            end += 1 + strspn(end + 1, " \t");
            if (*end && !strchr(separators, *end))
                return "there is text after the closing quote";
        } else {
            end = value + strcspn(value, separators);
            if (end > value)
                vec_push(arena, items, text_trim(arena, value, (size_t)(end - value)));
        }
        value = *end ? end + 1 : end;
    }
    return NULL;
}
