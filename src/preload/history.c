#include "preload/history.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"

/* A list of pairs of strings, the newest first. */
struct record {
    struct record *next;
    const char *value;
    enum holder holder; /* in `objects` */
    char key[];
};

typedef struct record *_Atomic list;

static list remaps, refusals, objects, rule_names, programs, strings;
static _Atomic bool has_rescues, rules_read;
static _Atomic unsigned loads;
static _Atomic uint64_t requests[64]; /* a bit for each hash */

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
    record->holder = HOLDER_UNKNOWN;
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

bool history_has_rescues(void)
{
    return has_rescues;
}

bool history_may_have_rules(void)
{
    return !rules_read || rule_names;
}

/* The word of `requests` for a name, and its bit there. */
static _Atomic uint64_t *request_bit(const char *name, uint64_t *bit)
{
    uint64_t hash = hash_text(path_base(name));

    *bit = 1ULL << hash % 64;
    return &requests[hash / 64 % ARRAY_SIZE(requests)];
}

void history_add_request(const char *name)
{
    uint64_t bit;
    _Atomic uint64_t *word = request_bit(name, &bit);

    *word |= bit;
}

bool history_may_have_requested(const char *name)
{
    uint64_t bit, word = *request_bit(name, &bit);

    return word & bit;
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
    for (const struct record *record = remaps; record; record = record->next)
        if (streq(record->key, name))
            return record->value;
    return NULL;
}

void history_add_refusal(const char *asker, const char *soname)
{
    add(&refusals, asker, soname);
}

struct vec history_refusals(struct arena *arena, const char *asker)
{
    return values(arena, refusals, asker);
}

/* Comparing the soname first spares asking the file system about other objects. */
static struct record *record_of(struct arena *arena, const struct object *object)
{
    const char *key = object_soname(object);

    for (struct record *record = objects; record; record = record->next)
        if (streq(record->key, key) && fs_same(arena, record->value, object->path))
            return record;
    return NULL;
}

void history_set_holder(struct arena *arena, const struct object *object, enum holder holder)
{
    struct record *record = record_of(arena, object);

    if (!record)
        record = add(&objects, object_soname(object), object->path);
    if (record)
        record->holder = holder;
    has_rescues |= holder == HOLDER_RESCUE;
}

enum holder history_holder(struct arena *arena, const struct object *object)
{
    const struct record *record = record_of(arena, object);

    return record ? record->holder : HOLDER_UNKNOWN;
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

const char *history_string(const char *text)
{
    const struct record *record = add(&strings, text, "");

    return record ? record->key : NULL;
}

unsigned history_loads(void)
{
    return loads;
}

void history_count_load(void)
{
    loads++;
}
