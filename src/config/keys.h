/* The keys of a rule file, and what each accepts. */
#pragma once

#include "config/config.h"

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
