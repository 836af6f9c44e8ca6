/*
 * The files of conf/, which are built in as text. They keep to plain INI ("key = value" from the
 * first column, comments after " ; "), so a value is found in place and only when it is asked for.
 */
#pragma once

#include "base/vec.h"

#pragma GCC visibility push(hidden)
extern const char builtin_abi[], builtin_catalog[], builtin_generations[], builtin_hosts[],
    builtin_packages[], builtin_places[], builtin_sizes[];
#pragma GCC visibility pop

/* A section: its text from the name on. The functions below take NULL for an empty one. */
struct builtin {
    const char *begin, *end;
};

/* Every section of a file. */
struct vec builtin_sections(struct arena *arena, const char *file);

/* The section `name` among those, or of a file; NULL if there is none. */
const struct builtin *builtin_among(const struct vec *sections, const char *name);
const struct builtin *builtin_section(struct arena *arena, const char *file, const char *name);

/* What stands between a section's brackets. */
char *builtin_name(struct arena *arena, const struct builtin *section);

/* The first value of `key`, or NULL; and whether that is "yes". */
const char *builtin_value(struct arena *arena, const struct builtin *section, const char *key);
bool builtin_flag(struct arena *arena, const struct builtin *section, const char *key);

/* Every value of `key`: whole, or split at commas into one list. */
struct vec builtin_rows(struct arena *arena, const struct builtin *section, const char *key);
struct vec builtin_list(struct arena *arena, const struct builtin *section, const char *key);

/* The fields of a value, without the spaces around them. */
struct vec builtin_split(struct arena *arena, const char *value, char separator);
