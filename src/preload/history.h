/*
 * What the shim keeps between calls. Lists only grow, by one atomic store, so any thread may read
 * them and fork is safe. Adding needs the loader's lock. Without memory, nothing is remembered.
 */
#pragma once

#include "search/machine.h"

/* Records that a rescue has loaded a CUDA library of that soname; and whether one has. */
void history_add_rescued(const char *soname);
bool history_is_rescued(const char *soname);
bool history_has_rescues(void);

/* Records that `name` stands for `path`; and the path for which it last stood, or NULL. */
void history_add_remap(const char *name, const char *path);
const char *history_remap(const char *name);

/* Records that `asker` was refused a soname; and all those that it was. */
void history_add_refusal(const char *asker, const char *soname);
struct vec history_refusals(struct arena *arena, const char *asker);

/* Keeps the names that rules are for, unless it has them already. */
void history_keep_rules(const struct config *config);

/* False once the rules have been read: if there were none, or none for `name`. */
bool history_may_have_rules(void);
bool history_may_have_rule(const char *name);

/* The paths of the executable, which cannot be found again once the process has moved. */
void history_keep_programs(const struct vec *paths);
struct vec history_programs(struct arena *arena);

/* How many objects the shim has loaded. */
unsigned history_loads(void);
void history_count_load(void);
