/* From a file's entries to settings and rules, and from rules to what applies to a request. */
#include <stdlib.h>

#include "base/text.h"
#include "config/config.h"

struct parser {
    struct arena *arena;
    struct config *config;
    const char *file;
    struct section *section; /* the one being read, or NULL before the first */
    bool settings;           /* it is [cudashim], whose keys stand or fall one by one */
    bool faulty;
    unsigned errors;
};

const char *config_origin(struct arena *arena, const struct value *value)
{
    return value->line ? text_format(arena, "%s:%u", value->file, value->line) : value->file;
}

static void say(struct parser *p, unsigned line, const char *error, const char *consequence)
{
    enum {
        MOST = 20 /* per file: more is not a rule file at all */
    };
    const char *origin = config_origin(p->arena, &(struct value){.file = p->file, .line = line});

    if (++p->errors <= MOST)
        vec_push(p->arena, &p->config->errors,
                 text_format(p->arena, "%s: %s; %s%s", origin, error, consequence,
                             p->errors == MOST ? " (further mistakes are not listed)" : ""));
}

static void report(struct parser *p, unsigned line, const char *error)
{
    p->faulty = true;
    if (p->section && !p->settings)
        say(p, line, error, "rule ignored");
    else
        say(p, line, error, line ? "line ignored" : "variable ignored");
}

/* This key forbids something, so a mistyped value is taken as the one that forbids. */
static void take_cautiously(struct parser *p, struct section *section, unsigned line,
                            enum config_key key, const char *error)
{
    const char *value = keys_cautious_value(key);

    section->values[key] =
        arena_make(p->arena, struct value, vec_of(p->arena, value), p->file, line, true);
    say(p, line, error, text_format(p->arena, "taken as %s = %s", config_key_name(key), value));
}

/* Within a section, a list that is given twice grows. */
static void set(struct parser *p, unsigned line, enum config_key key, const char *text)
{
    const struct value *earlier = p->section->values[key];
    struct value *value = arena_new(p->arena, struct value);

    *value =
        earlier && keys_is_list(key) ? *earlier : (struct value){.file = p->file, .line = line};

    const char *error = keys_read(p->arena, key, text, &value->items);

    if (error && keys_cautious_value(key))
        take_cautiously(p, p->section, line, key, error);
    else if (error)
        report(p, line, error);
    else
        p->section->values[key] = value;
}

void config_merge(struct section *into, const struct section *from)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++)
        if (from->values[key])
            into->values[key] = from->values[key];
}

static void end_section(struct parser *p)
{
    if (p->section && p->settings)
        config_merge(&p->config->settings, p->section);
    else if (p->section && !p->faulty)
        vec_push(p->arena, &p->config->rules, p->section);
}

static void begin_section(struct parser *p, const struct syntax_entry *header)
{
    struct vec names = {0};
    const char *error = header->error;

    end_section(p);
    if (!error)
        error = syntax_items(p->arena, header->value, "", &names);

    const char *name = names.n ? names.at[0] : "";

    p->section = arena_new(p->arena, struct section);
    p->section->name = name;
    p->settings = !error && streq(text_lower(p->arena, name), "cudashim");
    p->faulty = false;
    if (!error && !p->settings && (!strpbrk(name, "./*?") || (*name != '/' && strpbrk(name, ", "))))
        error =
            text_format(p->arena, "[%s] is neither [cudashim] nor one library's file name", name);
    if (error)
        report(p, header->line, error);
}

/* Why the entry cannot be read as a key of the current section, or NULL. */
static const char *misplaced(struct parser *p, const struct syntax_entry *entry,
                             enum config_key key)
{
    if (entry->error)
        return entry->error;
    if (key == KEY_COUNT)
        return text_format(p->arena, "unknown key '%s'", entry->key);
    if (p->section && p->settings == (key < KEY_FIRST_OF_RULE))
        return NULL;
    return text_format(p->arena, "%s belongs under %s", entry->key,
                       key < KEY_FIRST_OF_RULE ? "[cudashim]" : "a library's [name]");
}

static void read_key(struct parser *p, const struct syntax_entry *entry)
{
    enum config_key key = keys_find(entry->key);
    const char *error = misplaced(p, entry, key);
    const char *spelt = entry->error ? text_lower(p->arena, entry->value) : entry->key;

    if (!error && p->section)
        set(p, entry->line, key, entry->value);
    else if (text_after(spelt, "subs"))
        take_cautiously(p, p->settings ? p->section : &p->config->settings, entry->line,
                        KEY_SUBSTITUTE, error);
    else
        report(p, entry->line, error);
}

void config_parse(struct arena *arena, struct config *config, const char *file, const char *text,
                  size_t size)
{
    struct parser p = {.arena = arena, .config = config, .file = file};
    struct vec entries = syntax_read(arena, text, size);
    struct config before = *config;

    vec_each(const struct syntax_entry, entry, &entries) {
        if (entry->key)
            read_key(&p, entry);
        else
            begin_section(&p, entry);
    }
    end_section(&p);
    vec_push(arena, &config->files, file);
    if (config->rules.n > CONFIG_MAX_RULES) {
        *config = before;
        vec_push(arena, &config->errors,
                 text_format(arena, "%s: exceeds the limit of %d rules; ignored", file,
                             CONFIG_MAX_RULES));
    }
}

void config_parse_environment(struct arena *arena, struct config *config)
{
    for (enum config_key key = 0; key < KEY_FIRST_OF_RULE; key++) {
        char name[32], *at = stpcpy(name, "CUDASHIM_");

        for (stpcpy(at, config_key_name(key)); *at; at++)
            *at = (char)(*at == '_' ? '_' : *at - 'a' + 'A');

        const char *text = secure_getenv(name);

        if (!text || !*text)
            continue;

        struct section section = {0};
        struct parser p = {arena, config, text_copy(arena, name), &section, .settings = true};

        set(&p, 0, key, text);
        end_section(&p);
    }
}

/* A pattern with a slash is for the whole path, any other for its last component. */
static bool admits(const struct value *patterns, const struct vec *paths)
{
    if (!patterns || !paths)
        return true;
    vec_each(const char, pattern, &patterns->items)
        vec_each(const char, path, paths)
            if (text_matches(pattern, strchr(pattern, '/') ? path : path_base(path)))
                return true;
    return false;
}

const struct section *config_match(struct arena *arena, const struct config *config,
                                   const char *name, const struct vec *programs,
                                   const struct vec *callers)
{
    struct section *merged = arena_new(arena, struct section);

    vec_each(const struct section, rule, &config->rules) {
        if (text_matches(rule->name, name) && admits(rule->values[KEY_PROGRAM], programs) &&
            admits(rule->values[KEY_CALLER], callers)) {
            config_merge(merged, rule);
            merged->name = rule->name;
        }
    }
    return merged;
}
