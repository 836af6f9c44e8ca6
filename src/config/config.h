/* The user's settings and rules: rule files, then the environment. cudashim.d(5) describes them. */
#pragma once

#include "base/fs.h"
#include "base/log.h"

enum {
    CONFIG_MAX_FILE_SIZE = 1 << 20,
    CONFIG_MAX_RULES = 10000,
};

enum config_key {
    /* Of [cudashim]. */
    KEY_SEARCH,
    KEY_FALLBACK,
    KEY_LOG_LEVEL,
    KEY_LOG_TO,
    KEY_SUBSTITUTE,
    KEY_DISABLE,
    /* Of a rule. */
    KEY_USE,
    KEY_REQUIRE,
    KEY_MIN_VERSION,
    KEY_DENY,
    KEY_PROGRAM,
    KEY_CALLER,
    KEY_COUNT,
    KEY_FIRST_OF_RULE = KEY_USE,
};

/* A valid value. Keywords are in their usual spelling, and ~ is expanded. */
struct value {
    struct vec items;
    const char *file; /* or the name of the variable */
    unsigned line;    /* 0 for a variable */
    bool mistaken;    /* it stands in for one that could not be read */
};

/* The settings, one rule, or what the rules that apply to a request add up to. */
struct section {
    const char *name;
    const struct value *values[KEY_COUNT]; /* NULL where not given */
};

struct config {
    struct section settings;
    struct vec rules;  /* struct section; a later one wins */
    struct vec files;  /* those read */
    struct vec errors; /* "FILE:LINE: what is wrong" */
};

/* Reads the rule files and the variables. Mistakes are listed in the result, and skipped. */
const struct config *config_load(struct fs *fs);

/* Adds the text of one rule file. */
void config_parse(struct arena *arena, struct config *config, const char *file, const char *text,
                  size_t size);

/* Adds the CUDASHIM_<KEY> variables. */
void config_parse_environment(struct arena *arena, struct config *config);

/* A key as it is spelt in a file. */
const char *config_key_name(enum config_key key);
/* "FILE:LINE", or the name of a variable. */
const char *config_origin(struct arena *arena, const struct value *value);

/* A key's items (none if it is not given), its one item (or its default, or NULL), its truth. */
const struct vec *config_list(const struct section *section, enum config_key key);
const char *config_text(const struct section *section, enum config_key key);
bool config_flag(const struct section *section, enum config_key key);

/* The log that the settings ask for. */
struct log config_log(const struct config *config);

/* Gives `into` each value that `from` has. */
void config_merge(struct section *into, const struct section *from);

/*
 * Merges the rules that apply to `name`, given the paths by which the program and the caller go.
 * NULL stands for any.
 */
const struct section *config_match(struct arena *arena, const struct config *config,
                                   const char *name, const struct vec *programs,
                                   const struct vec *callers);

/* syntax.c: INI text as people write it. */

/* A section header (`key` NULL), a key, or a line that is neither (`error` set, `key` ""). */
struct syntax_entry {
    unsigned line;
    const char *key;   /* in lower case, with _ for - */
    const char *value; /* the section's name, or the value without its comment */
    const char *error;
};

/* Returns a list of struct syntax_entry. `text` holds no NUL byte. No line is too long. */
struct vec syntax_read(struct arena *arena, const char *text, size_t size);

/*
 * Appends a value's items, unquoted, splitting at `separators` outside quotes.
 * Returns an error message or NULL.
 */
const char *syntax_items(struct arena *arena, const char *value, const char *separators,
                         struct vec *items);

/* keys.c: The keys of a rule file, and what each accepts. */

/* Returns KEY_COUNT for an unknown name. */
enum config_key keys_find(const char *name);

/* Whether the key takes several items. */
bool keys_is_list(enum config_key key);

/* What to take the key for if its value cannot be read; NULL if it is then ignored. */
const char *keys_cautious_value(enum config_key key);

/* Whether `text`, which may be NULL, is one of the ways to say yes. Allocates nothing. */
bool keys_means_yes(const char *text);

/* Appends the checked items of `text`. Returns what is wrong with them, or NULL. */
const char *keys_read(struct arena *arena, enum config_key key, const char *text,
                      struct vec *items);
