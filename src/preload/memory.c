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
static const char *_Atomic rule_names; /* strings in a row, up to an empty one */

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

void memory_keep_rules(const struct config *config)
{
    size_t size = 1;

    if (rule_names)
        return;
    vec_each(const struct section, rule, &config->rules)
        size += strlen(rule->name) + 1;

    char *names = malloc(size), *end = names;

    if (!names)
        return;
    vec_each(const struct section, rule, &config->rules)
        end = stpcpy(end, rule->name) + 1;
    *end = '\0';
    rule_names = names;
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
