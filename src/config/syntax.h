/* INI text as people write it. */
#pragma once

#include "base/vec.h"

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
