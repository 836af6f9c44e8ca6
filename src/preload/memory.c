#include "preload/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/text.h"

struct remap {
    const struct remap *next;
    const char *path;
    char name[];
};

static const struct remap *_Atomic remaps;
/* Strings in a row, up to an empty one. */
static const char *_Atomic rule_names, *_Atomic programs;

static _Atomic unsigned loads;

unsigned memory_loads(void)
{
    return loads;
}

void memory_count_load(void)
{
    loads++;
}

const char *memory_remap(const char *name)
{
    for (const struct remap *remap = remaps; remap; remap = remap->next)
        if (streq(remap->name, name))
            return remap->path;
    return NULL;
}

const char *memory_add_remap(const char *name, const char *path)
{
    for (const struct remap *remap = remaps; remap; remap = remap->next)
        if (streq(remap->name, name) && streq(remap->path, path))
            return remap->path;

    struct remap *remap = malloc(sizeof(*remap) + strlen(name) + strlen(path) + 2);

    if (!remap)
        return NULL;

    char *copy = stpcpy(remap->name, name) + 1;

    stpcpy(copy, path);
    remap->path = copy;
    remap->next = remaps;
    remaps = remap;
    return copy;
}

static const char *pack(const struct vec *strings)
{
    size_t size = 1;

    vec_each(const char, string, strings)
        size += strlen(string) + 1;

    char *row = malloc(size), *end = row;

    if (!row)
        return NULL;
    vec_each(const char, string, strings)
        end = stpcpy(end, string) + 1;
    *end = '\0';
    return row;
}

void memory_keep_rules(struct arena *arena, const struct config *config)
{
    struct vec names = {0};

    if (rule_names)
        return;
    vec_each(const struct section, rule, &config->rules)
        vec_push(arena, &names, rule->name);
    rule_names = pack(&names);
}

bool memory_may_have_rule(const char *name)
{
    const char *pattern = rule_names;

    if (!pattern)
        return true;
    for (; *pattern; pattern += strlen(pattern) + 1)
        if (text_matches(pattern, name))
            return true;
    return false;
}

void memory_keep_programs(const struct vec *paths)
{
    programs = pack(paths);
}

bool memory_programs(struct arena *arena, struct vec *paths)
{
    for (const char *path = programs; path && *path; path += strlen(path) + 1)
        vec_push(arena, paths, path);
    return programs;
}
