#include "config/config.h"

#include <stdlib.h>

#include "base/text.h"

enum kind {
    FLAG,
    LEVEL,
    DESTINATION,
    VERSION,
    DIRECTORIES,
    LIBRARIES,
    SYMBOLS,
    PATTERNS,
};

static const struct {
    char name[12];
    enum kind kind;
    char preset[8];
} keys[KEY_COUNT] = {
    [KEY_SEARCH] = {"search", DIRECTORIES, ""},
    [KEY_FALLBACK] = {"fallback", DIRECTORIES, ""},
    [KEY_LOG_LEVEL] = {"log_level", LEVEL, "info"},
    [KEY_LOG_TO] = {"log_to", DESTINATION, "stderr"},
    [KEY_SUBSTITUTE] = {"substitute", FLAG, "yes"},
    [KEY_DISABLE] = {"disable", FLAG, "no"},
    [KEY_USE] = {"use", LIBRARIES, ""},
    [KEY_REQUIRE] = {"require", SYMBOLS, ""},
    [KEY_MIN_VERSION] = {"min_version", VERSION, ""},
    [KEY_DENY] = {"deny", FLAG, "no"},
    [KEY_PROGRAM] = {"program", PATTERNS, ""},
    [KEY_CALLER] = {"caller", PATTERNS, ""},
};

enum config_key keys_find(const char *name)
{
    enum config_key key = 0;

    while (key < KEY_COUNT && !streq(keys[key].name, name))
        key++;
    return key;
}

static bool is_list(enum kind kind)
{
    return kind == DIRECTORIES || kind == LIBRARIES || kind == SYMBOLS || kind == PATTERNS;
}

bool keys_is_list(enum config_key key)
{
    return is_list(keys[key].kind);
}

const char *keys_cautious_value(enum config_key key)
{
    if (keys[key].kind != FLAG)
        return NULL;
    return streq(keys[key].preset, "yes") ? "no" : "yes";
}

/* `words` are in lower case, each with a space after it. */
static bool among(const char *word, const char *words)
{
    for (; *words; words = strchr(words, ' ') + 1) {
        size_t i = 0;

        while (words[i] != ' ' && words[i] == (word[i] >= 'A' ? word[i] | ' ' : word[i]))
            i++;
        if (words[i] == ' ' && !word[i])
            return true;
    }
    return false;
}

bool keys_means_yes(const char *text)
{
    return text && among(text, "yes true on 1 ");
}

/* A relative path would depend on each process's working directory. */
static const char *absolute(struct arena *arena, const char *path)
{
    const char *home = secure_getenv("HOME");

    if (text_after(path, "~/") && home && *home == '/')
        return path_join(arena, home, path + 2);
    return *path == '/' ? path : NULL;
}

/* Returns the item as it is kept, or NULL with `expected` set. */
static const char *check(struct arena *arena, enum kind kind, const char *item,
                         const char **expected)
{
    switch (kind) {
    case FLAG:
        *expected = "yes or no";
        if (keys_means_yes(item))
            return "yes";
        return among(item, "no false off 0 ") ? "no" : NULL;
    case LEVEL:
        *expected = "off, info or debug";
        return among(item, "off info debug ") ? text_lower(arena, item) : NULL;
    case DESTINATION:
        *expected = "stderr, syslog or an absolute path";
        return among(item, "stderr syslog ") ? text_lower(arena, item) : absolute(arena, item);
    case VERSION:
        *expected = "a version such as 2.1";
        return is_digit(*item) && text_made_of(item, DIGITS ".") && !strstr(item, "..") ? item
                                                                                        : NULL;
    case DIRECTORIES:
        *expected = "an absolute path";
        return absolute(arena, item);
    case LIBRARIES:
        *expected = "a soname or an absolute path (separate several with commas)";
        return text_made_of(item, LETTERS DIGITS "._+-") ? item : absolute(arena, item);
    case SYMBOLS:
        *expected = "a symbol (separate several with commas)";
        return text_made_of(item, LETTERS DIGITS "._$") ? item : NULL;
    case PATTERNS:
        *expected = "a pattern";
        return *item ? item : NULL;
    }
    return NULL;
}

static const char *separators_for(enum kind kind)
{
    if (kind == DESTINATION)
        return "";
    return kind == DIRECTORIES ? ",:" : ",";
}

/* People also quote a list as a whole. It is one if each of its pieces is valid by itself. */
static bool read_quoted_list(struct arena *arena, enum kind kind, const char *item,
                             struct vec *items)
{
    struct vec pieces = {0}, kept = {0};
    const char *expected;

    if (!is_list(kind) || syntax_items(arena, item, separators_for(kind), &pieces) || pieces.n < 2)
        return false;
    vec_each(const char, piece, &pieces) {
        vec_push(arena, &kept, check(arena, kind, piece, &expected));
        if (!kept.at[kept.n - 1])
            return false;
    }
    vec_extend(arena, items, &kept);
    return true;
}

const char *keys_read(struct arena *arena, enum config_key key, const char *text, struct vec *items)
{
    enum kind kind = keys[key].kind;
    struct vec given = {0};
    const char *error = syntax_items(arena, text, separators_for(kind), &given);

    if (error)
        return text_format(arena, "%s: %s", keys[key].name, error);
    /* An empty `search` or `use` undoes an earlier file's. */
    if (!given.n && kind != DIRECTORIES && kind != LIBRARIES)
        return text_format(arena, "%s has no value", keys[key].name);
    if (given.n > 1 && !keys_is_list(key))
        return text_format(arena, "%s takes one value, not '%s'", keys[key].name, text);
    vec_each(const char, item, &given) {
        if (strpbrk(item, ",:") && read_quoted_list(arena, kind, item, items))
            continue;

        const char *kept = check(arena, kind, item, &error);

        if (!kept)
            return text_format(arena, "%s: '%s' is not %s", keys[key].name, item, error);
        vec_push(arena, items, kept);
    }
    return NULL;
}

const char *config_key_name(enum config_key key)
{
    return keys[key].name;
}

const struct vec *config_list(const struct section *section, enum config_key key)
{
    static const struct vec none;

    return section->values[key] ? &section->values[key]->items : &none;
}

const char *config_text(const struct section *section, enum config_key key)
{
    const struct vec *items = config_list(section, key);

    if (items->n)
        return items->at[0];
    return *keys[key].preset ? keys[key].preset : NULL;
}

bool config_flag(const struct section *section, enum config_key key)
{
    const char *text = config_text(section, key);

    return text && streq(text, "yes");
}

struct log config_log(const struct config *config)
{
    const char *level = config_text(&config->settings, KEY_LOG_LEVEL);
    const char *to = config_text(&config->settings, KEY_LOG_TO);
    struct log log = {LOG_LEVEL_INFO, streq(to, "stderr") ? NULL : to};

    if (streq(level, "off"))
        log.level = LOG_LEVEL_OFF;
    else if (streq(level, "debug"))
        log.level = LOG_LEVEL_DEBUG;
    return log;
}
