/* The libraries of conf/catalog.ini, which explains the fields, and the names that they go by. */
#pragma once

#include "base/vec.h"

struct release {
    const char *version; /* a pattern for what follows ".so." in the soname; "" for nothing */
    unsigned generation; /* 0 if it has none */
    const char *pip;     /* NULL if there is no package */
    const char *conda;
};

struct library {
    const char *stem;
    const char *family;
    const char *exports;
    bool mixes, driver, addon;
    struct vec symbols, wheel_dirs;
    struct vec parts;    /* "VERSION: STEM, ..." */
    struct vec releases; /* struct release */
};

/* A file name or soname, taken apart. */
struct libname {
    const char *full;
    const char *stem; /* up to ".so", without a wheel's hash; the whole name if it has no ".so" */
    const char *version; /* what follows ".so.", or "" */
    /* The soname that it stands for: `full`, unless it is hashed or has a longer version. */
    const char *soname;
    bool hashed;
    const struct library *library; /* NULL if the catalog does not know it */
};

struct catalog {
    struct arena *arena;
    struct map names, libraries;
    struct vec index;
};

/* Takes apart the last component of `name`. */
const struct libname *catalog_name(struct catalog *catalog, const char *name);

/* The name "STEM.so.VERSION". */
const struct libname *catalog_compose(struct catalog *catalog, const char *stem,
                                      const char *version);

/* The known soname or ".so" name with which a string found in a binary begins, or NULL. */
const struct libname *catalog_mentioned(struct catalog *catalog, const char *text);

/* Whether `name` asks for one file (libcublas.so.12.4.5.8), rather than for a soname. */
bool catalog_is_file_name(const struct libname *name);

/* Whether `name` is a ".so" link's name, rather than a soname. */
bool catalog_is_link_name(const struct libname *name);

/* Whether they are different libraries of one family. A hashed `b` is private to its wheel. */
bool catalog_related(const struct libname *a, const struct libname *b);

/* The releases that have this soname: one per generation. */
struct vec catalog_releases(struct catalog *catalog, const struct libname *name);

/* The generation that this soname implies, or 0. */
unsigned catalog_generation(struct catalog *catalog, const struct libname *name);

/* The stems of the libraries that this soname opens by itself. */
struct vec catalog_parts(struct catalog *catalog, const struct libname *name);

/* The stem of every library. */
struct vec catalog_stems(struct catalog *catalog);
