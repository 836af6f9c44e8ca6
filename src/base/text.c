#include "base/text.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);

    return length >= tail && streq(text + length - tail, suffix);
}

bool text_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

char *text_slice(struct arena *arena, const char *text, size_t length)
{
    char *copy = memcpy(arena_take(arena, length + 1), text, length);

    copy[length] = '\0';
    return copy;
}

char *text_copy(struct arena *arena, const char *text)
{
    return text ? text_slice(arena, text, strlen(text)) : NULL;
}

char *text_format_list(struct arena *arena, const char *format, va_list list)
{
    for (size_t size = 256;;) {
        char *text = arena_take(arena, size);
        va_list arguments;

        va_copy(arguments, list);
        int length = vsnprintf(text, size, format, arguments);
        va_end(arguments);

        if (length < 0)
            arena_fail(arena, EOVERFLOW, NULL);
        if ((size_t)length < size) {
            arena_trim(arena, text, (size_t)length + 1);
            return text;
        }
        arena_trim(arena, text, 0);
        size = (size_t)length + 1;
    }
}

char *text_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = text_format_list(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = text_copy(arena, text);

    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c = (char)(*c - 'A' + 'a');
    return lower;
}

/* The length of the blank with which `length` bytes begin, or (`last`) end; 0 if there is none. */
static size_t blank(const char *text, size_t length, bool last)
{
    if (length >= 2 && memcmp(last ? text + length - 2 : text, "\xc2\xa0", 2) == 0)
        return 2; /* No-break space, which comes with text copied from web pages. */
    const char *c = last && length ? text + length - 1 : text;

    return length && (*c == ' ' || *c == '\t' || *c == '\f' || *c == '\v');
}

char *text_trim(struct arena *arena, const char *text, size_t length)
{
    size_t size;

    for (; (size = blank(text, length, false)); length -= size)
        text += size;
    while ((size = blank(text, length, true)))
        length -= size;
    return text_slice(arena, text, length);
}

char *text_replace(struct arena *arena, const char *text, const char *old, const char *new)
{
    struct vec pieces = {0};

    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        vec_push(arena, &pieces, text_slice(arena, text, (size_t)(at - text)));
    vec_push(arena, &pieces, text);
    return text_join(arena, &pieces, new);
}

struct vec text_split(struct arena *arena, const char *text, const char *separators)
{
    struct vec items = {0};

    if (!text || !*text)
        return items;
    do {
        size_t length = strcspn(text, separators);

        vec_push(arena, &items, text_slice(arena, text, length));
        text += length;
    } while (*text++);
    return items;
}

char *text_join(struct arena *arena, const struct vec *items, const char *separator)
{
    size_t size = 1;

    vec_each(const char, item, items)
        size += strlen(item) + strlen(separator);

    char *text = arena_take(arena, size), *end = text;

    *end = '\0';
    for (size_t i = 0; i < items->n; i++)
        end = stpcpy(stpcpy(end, i ? separator : ""), items->at[i]);
    return text;
}

bool text_matches(const char *pattern, const char *text)
{
    while (*pattern && *pattern != '*' && *pattern != '?' && *pattern != '[' && *pattern != '\\')
        if (*pattern++ != *text++)
            return false;
    if (!*pattern)
        return !*text;
    return streq(pattern, "*") || fnmatch(pattern, text, 0) == 0;
}

bool list_matches(const char *patterns, const char *text)
{
    list_each(pattern, patterns)
        if (text_matches(pattern, text))
            return true;
    return false;
}

/* The length of the control character at `text` (C0, DEL, or C1 in UTF-8), or 0. */
static size_t control_length(const char *text)
{
    const unsigned char *c = (const unsigned char *)text;

    if (c[0] < 0x20 || c[0] == 0x7f)
        return 1;
    return c[0] == 0xc2 && c[1] >= 0x80 && c[1] <= 0x9f ? 2 : 0;
}

const char *text_printable(struct arena *arena, const char *text)
{
    char *printable = arena_take(arena, strlen(text) * 4 + 1), *end = printable;

    while (*text) {
        size_t control = control_length(text);

        if (!control)
            *end++ = *text++;
        for (; control; control--)
            end += snprintf(end, 5, "\\x%02x", (unsigned char)*text++);
    }
    *end++ = '\0';
    arena_trim(arena, printable, (size_t)(end - printable));
    return printable;
}

char *text_unescape(struct arena *arena, const char *text, size_t length)
{
    char *plain = text_slice(arena, text, length), *end = plain;

    for (const char *c = plain; *c; end++) {
        bool coded = *c == '%' && strspn(c + 1, DIGITS "abcdefABCDEF") >= 2;

        *end = *c;
        if (coded)
            *end = (char)strtoul((char[]){c[1], c[2], '\0'}, NULL, 16);
        c += coded ? strlen("%xx") : 1;
    }
    *end = '\0';
    return plain;
}

const char *text_quote(struct arena *arena, const char *text)
{
    if (text_made_of(text, LETTERS DIGITS "_-+./:,@"))
        return text;
    if (streq(text, text_printable(arena, text)))
        return text_format(arena, "'%s'", text_replace(arena, text, "'", "'\\''"));
    text = text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "'", "\\'");
    return text_format(arena, "$'%s'", text_printable(arena, text));
}

const char *path_base(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_dir(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');

    if (!slash)
        return text_copy(arena, ".");
    return text_slice(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

char *path_join(struct arena *arena, const char *dir, const char *name)
{
    char *path = arena_take(arena, strlen(dir) + strlen(name) + 2), *end = stpcpy(path, dir);

    if (end == path || end[-1] != '/')
        *end++ = '/';
    stpcpy(end, name);
    return path;
}

const char *path_below(const char *path, const char *dir)
{
    const char *rest = text_after(path, dir);

    return rest && *rest == '/' ? rest + 1 : NULL;
}

/* Reads one number and the dot after it. Anything else ends the version. */
static unsigned next_number(const char **version)
{
    unsigned number = 0;

    for (; is_digit(**version); ++*version)
        number = number < 100000000 ? number * 10 + (unsigned)(**version - '0') : number;
    *version = **version == '.' ? *version + 1 : "";
    return number;
}

int version_compare(const char *a, const char *b)
{
    while (*a || *b) {
        unsigned x = next_number(&a), y = next_number(&b);

        if (x != y)
            return x < y ? -1 : 1;
    }
    return 0;
}

bool version_extends(const char *version, const char *prefix)
{
    const char *rest = text_after(version, prefix);

    return rest && (!*rest || *rest == '.');
}

unsigned version_major(const char *version)
{
    return next_number(&version);
}
