#include "python/python.h"

#include <strings.h>

#define NAME_CHARACTERS LETTERS DIGITS "-_."

const char *metadata_name(struct arena *arena, const char *text, size_t length)
{
    char *name = text_lower(arena, text_slice(arena, text, length)), *end = name;

    if (!text_made_of(name, NAME_CHARACTERS) || strchr("-_.", *name))
        return NULL;
    for (const char *c = name; *c; c++) {
        if (!strchr("-_.", *c))
            *end++ = *c;
        else if (end[-1] != '-')
            *end++ = '-';
    }
    *end = '\0';
    return name;
}

/* Editors put a byte order mark first. NULL if it is not text. */
static const char *start_of_text(const char *text, size_t size)
{
    if (memchr(text, '\0', size))
        return NULL;
    return text_after(text, "\xef\xbb\xbf") ? text + 3 : text;
}

/* Returns false if `line`, which is cut up, names no package. */
static bool add_requirement(struct arena *arena, char *line, const char *python,
                            struct vec *requirements)
{
    size_t length = strspn(line, NAME_CHARACTERS);
    const char *name = metadata_name(arena, line, length);
    char *marker = strchrnul(line, ';');

    if (*marker)
        *marker++ = '\0';

    bool optional = *marker && !markers_hold(arena, marker, python, false);

    if (name && (!optional || markers_hold(arena, marker, python, true)))
        vec_push(arena, requirements,
                 arena_make(arena, struct requirement, name, specifiers_read(arena, line + length),
                            optional));
    return name;
}

const char *metadata_read_requirements(struct arena *arena, const char *text, size_t size,
                                       const char *python, struct vec *requirements)
{
    static const char field[] = "Requires-Dist:";
    const char *line = start_of_text(text, size), *error = NULL;
    bool named = false;

    if (!line)
        return "is not UTF-8 text";
    /* The fields end at the first empty line. */
    for (size_t length; (length = strcspn(line, "\r\n"));) {
        named |= strncasecmp(line, "Name:", strlen("Name:")) == 0;
        if (strncasecmp(line, field, strlen(field)) == 0 &&
            !add_requirement(arena, text_trim(arena, line + strlen(field), length - strlen(field)),
                             python, requirements))
            error = "has a requirement without a name";
        line += length;
        line += *line == '\r';
        line += *line == '\n';
    }
    return named ? error : "has no Name";
}

static void add_file(struct arena *arena, const char *path, size_t length, long long size,
                     struct elf_span hash, struct vec *files)
{
    static const char init[] = "/__init__.py";
    const char *slash = memrchr(path, '/', length), *name = slash ? slash : path;
    size_t name_length = length - (size_t)(name - path);
    const char *dot = memchr(name, '.', name_length);

    if ((dot && memmem(dot, name_length - (size_t)(dot - name), ".so", strlen(".so"))) ||
        (name_length == strlen(init) && memcmp(name, init, name_length) == 0) ||
        (!slash && dot && text_after(dot, ".py")) ||
        (length > strlen("bin/") && text_after(path, "bin/")))
        vec_push(arena, files,
                 arena_make(arena, struct owned_file, text_slice(arena, path, length), size,
                            text_slice(arena, hash.data, hash.size)));
}

static long long read_size(const char *digits, const char *end)
{
    long long size = 0;

    if (digits == end || end - digits > 18)
        return -1;
    for (; digits < end; digits++) {
        if (!is_digit(*digits))
            return -1;
        size = size * 10 + (*digits - '0');
    }
    return size;
}

const char *metadata_read_record(struct arena *arena, const char *text, size_t size,
                                 struct vec *files)
{
    const char *line = start_of_text(text, size), *error = NULL;

    if (!line)
        return "is not UTF-8 text";
    if (!*line)
        return "is empty";
    for (const char *end, *next; *line; line = next) {
        size_t length = (size_t)(strchrnul(line, '\n') - line);

        next = line + length + (line[length] == '\n');
        while (length && (line[length - 1] == '\r' || line[length - 1] == ' '))
            length--;
        end = line + length;

        /* PATH,HASH,SIZE. Only the path can hold a comma, and is then quoted. */
        const char *last = memrchr(line, ',', length);
        const char *first = last ? memrchr(line, ',', (size_t)(last - line)) : NULL;

        if (!first) {
            error = end > line ? "has a line that is not PATH,HASH,SIZE" : error;
            continue;
        }

        bool quoted = *line == '"' && first - line >= 2;

        add_file(arena, line + quoted, (size_t)(first - line) - 2 * (size_t)quoted,
                 read_size(last + 1, end), (struct elf_span){first + 1, (size_t)(last - first) - 1},
                 files);
    }
    return error;
}

/* The first string of the JSON array that is the member `key`, with its quotes; or NULL. */
static const char *find_array(const char *text, const char *key)
{
    const char *at = strstr(text, key);

    if (!at)
        return NULL;
    at += strlen(key);
    at += strspn(at, ": \t\r\n");
    return *at == '[' ? at + 1 : NULL;
}

/* The next string of an array, still escaped, or NULL. Moves `*at` past it. */
static const char *next_string(const char **at, size_t *length)
{
    const char *begin = *at + strspn(*at, ", \t\r\n"), *end = begin + 1;

    *at = begin;
    if (*begin != '"')
        return NULL;
    while (*(end += strcspn(end, "\"\\")) == '\\' && end[1])
        end += 2;
    if (*end != '"')
        return NULL;
    *at = end + 1;
    *length = (size_t)(end - begin) - 1;
    return begin + 1;
}

/* These files run to megabytes, nearly all of it after the two arrays that are wanted. */
const char *metadata_read_conda(struct arena *arena, const char *text, size_t size,
                                struct vec *requirements, struct vec *files)
{
    const char *at = start_of_text(text, size) ? find_array(text, "\"depends\"") : NULL, *item;
    size_t length;

    while (at && (item = next_string(&at, &length)))
        add_requirement(arena, text_slice(arena, item, length), NULL, requirements);
    at = start_of_text(text, size) ? find_array(text, "\"files\"") : NULL;
    while (at && (item = next_string(&at, &length)))
        add_file(arena, item, length, -1, (struct elf_span){"", 0}, files);
    return at && *at == ']' ? NULL : "has no list of files";
}
