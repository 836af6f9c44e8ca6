/* Strings, paths and version numbers. What is returned lives in the arena or in the argument. */
#pragma once

#include <stdarg.h>

#include "base/vec.h"

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Returns what follows `prefix` in `text`, or NULL if `text` does not begin with it. */
const char *text_after(const char *text, const char *prefix);
/* Whether `text` ends in `suffix`. */
bool text_ends(const char *text, const char *suffix);
/* Whether `text` is not empty and has only these characters. */
bool text_made_of(const char *text, const char *characters);

/* New strings: a copy (NULL for NULL), the first `length` bytes, and printf's output. */
char *text_copy(struct arena *arena, const char *text);
char *text_slice(struct arena *arena, const char *text, size_t length);
char *text_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
char *text_format_list(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* ASCII only: the program's locale must not change what a keyword means. */
char *text_lower(struct arena *arena, const char *text);
/* The first `length` bytes of `text`, without blanks at either end. */
char *text_trim(struct arena *arena, const char *text, size_t length);
/* `text` with each `old`, which is not empty, replaced. */
char *text_replace(struct arena *arena, const char *text, const char *old, const char *new);

/* Splits at each of `separators`, keeping empty items. NULL and "" give an empty list. */
struct vec text_split(struct arena *arena, const char *text, const char *separators);
/* The strings of `items`, with `separator` between them. */
char *text_join(struct arena *arena, const struct vec *items, const char *separator);

/* Matches a shell pattern, quickly when its literal start differs. */
bool text_matches(const char *pattern, const char *text);
/* Whether any of a list of patterns matches. */
bool list_matches(const char *patterns, const char *text);

/* Writes control characters as \xNN, so that a name cannot forge a line or steer a terminal. */
const char *text_printable(struct arena *arena, const char *text);
/* The first `length` bytes of `text`, with each %xx replaced by its byte. */
char *text_unescape(struct arena *arena, const char *text, size_t length);
/* Quotes `text` as one shell word, if it needs that. */
const char *text_quote(struct arena *arena, const char *text);

/* The last component; what precedes it ("." if nothing does); and the two put together. */
const char *path_base(const char *path);
char *path_dir(struct arena *arena, const char *path);
char *path_join(struct arena *arena, const char *dir, const char *name);
/* What follows `dir` and a slash in `path`, or NULL if `path` is not spelt so. */
const char *path_below(const char *path, const char *dir);

/* Compares dotted numbers, a missing part counting as 0: 1.10 > 1.9, and 2 equals 2.0. */
int version_compare(const char *a, const char *b);
/* Whether `version` is `prefix` or continues it after a dot. */
bool version_extends(const char *version, const char *prefix);
/* The leading number, or 0. */
unsigned version_major(const char *version);
