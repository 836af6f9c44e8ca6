#include "shim/shim.h"

#include <stdlib.h>

/* A list of pairs of strings, the newest first. */
struct record {
    struct record *next;
    const char *value;
    char key[];
};

typedef struct record *_Atomic list;

static list rescued, remaps, errors, rule_names, programs;
static _Atomic bool rules_read;
static _Atomic unsigned loads;

/* Returns the record, which is added unless it is there; NULL without memory. */
static struct record *add(list *head, const char *key, const char *value)
{
    for (struct record *record = *head; record; record = record->next)
        if (streq(record->key, key) && streq(record->value, value))
            return record;

    struct record *record = malloc(sizeof(*record) + strlen(key) + strlen(value) + 2);

    if (!record)
        return NULL;

    char *copy = stpcpy(record->key, key) + 1;

    stpcpy(copy, value);
    record->value = copy;
    record->next = *head;
    *head = record;
    return record;
}

/* Oldest first. */
static struct vec values(struct arena *arena, const struct record *record, const char *key)
{
    struct vec newest_first = {0}, found = {0};

    for (; record; record = record->next)
        if (streq(record->key, key))
            vec_push(arena, &newest_first, record->value);
    while (newest_first.n)
        vec_push(arena, &found, newest_first.at[--newest_first.n]);
    return found;
}

static const char *newest_value(const struct record *record, const char *key)
{
    while (record && !streq(record->key, key))
        record = record->next;
    return record ? record->value : NULL;
}

void history_add_rescued(const char *soname)
{
    add(&rescued, soname, "");
}

bool history_is_rescued(const char *soname)
{
    return newest_value(rescued, soname);
}

bool history_has_rescues(void)
{
    return rescued;
}

bool history_may_have_rules(void)
{
    return !rules_read || rule_names;
}

void history_keep_rules(const struct config *config)
{
    bool complete = true;

    if (rules_read)
        return;
    /* Each to a list of its own first, as looking for repeats among thousands would be slow. */
    vec_each(const struct section, rule, &config->rules) {
        list single = NULL;
        struct record *record = add(&single, rule->name, "");

        complete &= record != NULL;
        if (record) {
            record->next = rule_names;
            rule_names = record;
        }
    }
    rules_read = complete;
}

bool history_may_have_rule(const char *name)
{
    for (const struct record *record = rule_names; record; record = record->next)
        if (text_matches(record->key, name))
            return true;
    return !rules_read;
}

void history_add_remap(const char *name, const char *path)
{
    add(&remaps, name, path);
}

const char *history_remap(const char *name)
{
    return newest_value(remaps, name);
}

void history_add_error(const char *caller, const char *soname)
{
    add(&errors, caller, soname);
}

struct vec history_errors(struct arena *arena, const char *caller)
{
    return values(arena, errors, caller);
}

void history_keep_programs(const struct vec *paths)
{
    list kept = NULL;
    bool complete = true;

    vec_each(const char, path, paths)
        complete &= add(&kept, "", path) != NULL;
    if (complete)
        programs = kept;
    for (struct record *record = kept, *next; !complete && record; record = next) {
        next = record->next;
        free(record);
    }
}

struct vec history_programs(struct arena *arena)
{
    return values(arena, programs, "");
}

unsigned history_loads(void)
{
    return loads;
}

void history_count_load(void)
{
    loads++;
}
