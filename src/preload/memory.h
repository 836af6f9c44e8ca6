/* What the shim keeps between calls. Lists only grow, by one atomic store, so fork is safe. */
#pragma once

#include "config/config.h"

/* The path that a rescued name stands for, or NULL. */
const char *memory_remap(const char *name);

/* Returns a lasting copy of `path`, or NULL without memory. Needs the loader's lock. */
const char *memory_add_remap(const char *name, const char *path);

/* Keeps the names that rules are for, unless it has them already. Needs the loader's lock. */
void memory_keep_rules(struct arena *arena, const struct config *config);

/* False if rules have been read and none of them is for `name`. */
bool memory_may_have_rule(const char *name);

/* The paths of the executable, once they are known. Both need the loader's lock. */
void memory_keep_programs(const struct vec *paths);
bool memory_programs(struct arena *arena, struct vec *paths);

/* How many objects the shim has loaded. */
unsigned memory_loads(void);
void memory_count_load(void);
