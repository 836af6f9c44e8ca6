/* The files of conf/. Only the section that is asked for gets parsed. */
#pragma once

#include "config/syntax.h"

#pragma GCC visibility push(hidden)
extern const char builtin_catalog[], builtin_abi[], builtin_places[], builtin_generations[];
#pragma GCC visibility pop

/* The keys (struct syntax_entry) of the section `name`; none if there is no such section. */
struct vec builtin_section(struct arena *arena, const char *file, const char *name);

/* The same in two steps, for many lookups in one file. */
struct vec builtin_index(struct arena *arena, const char *file);
struct vec builtin_lookup(struct arena *arena, const struct vec *index, const char *name);

/* The names of the sections that begin with `prefix`. */
struct vec builtin_names(struct arena *arena, const char *file, const char *prefix);

/* The value of `key` among a section's keys, or NULL. */
const char *builtin_value(const struct vec *section, const char *key);

/* The comma-separated items of every occurrence of `key`. */
struct vec builtin_list(struct arena *arena, const struct vec *section, const char *key);
