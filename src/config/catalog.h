/* The libraries of conf/catalog.ini, which explains the fields, and the names that they go by. */
#pragma once

#include "config/builtin.h"

/* A set of CUDA generations has this bit for each. Bit 0 is for releases that have none. */
static inline uint64_t generation_bit(unsigned generation)
{
    return generation < 64 ? 1ULL << generation : 0;
}

#define ALL_GENERATIONS UINT64_MAX

/* The one member of such a set, or 0. */
static inline unsigned generation_only(uint64_t set)
{
    return set && !(set & (set - 1)) ? (unsigned)__builtin_ctzll(set) : 0;
}

struct release {
    const struct library *library;
    const char *version; /* a pattern for what follows ".so." in the soname; "" for nothing */
    unsigned generation; /* 0 if it has none */
    const char *pip;     /* NULL if there is no package for this architecture */
    const char *conda;
};

struct library {
    const char *stem;
    const char *family;
    bool mixes, driver, addon;
    struct vec exports, symbols, wheel_dirs;
    struct vec releases;           /* struct release */
    const struct builtin *section; /* for the keys that are rarely wanted */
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

    /* Private. */
    struct map names, libraries, wheels;
    struct vec sections, all;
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

/* The set of generations that have this soname. */
uint64_t catalog_generations(struct catalog *catalog, const struct libname *name);

/* The library's sonames in a set of generations, oldest first. */
struct vec catalog_sonames(struct catalog *catalog, const struct library *library,
                           uint64_t generations);

/* Whether `name` is a known library's, with a major above those of all its releases. */
bool catalog_is_future(const struct libname *name);

/* The stems of the libraries that this soname opens by itself. `key` is "parts" or "extras". */
struct vec catalog_parts(struct catalog *catalog, const struct libname *name, const char *key);

/* The stem of every library. */
struct vec catalog_stems(struct catalog *catalog);

/* Every struct library. */
const struct vec *catalog_libraries(struct catalog *catalog);

/* The library whose `role` is "driver" or "runtime". */
const struct library *catalog_role(struct catalog *catalog, const char *role);

/* The package's name in a release's pip requirement or first conda specification. */
const char *catalog_package(struct arena *arena, const char *requirement);

/* The releases (struct release) that come in the pip package of that normalised name. */
const struct vec *catalog_wheel(struct catalog *catalog, const char *package);
