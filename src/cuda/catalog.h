/* What conf/ says of CUDA's libraries, whatever is installed on this machine. */
#pragma once

#include "loader/machine.h"

/*
 * catalog.c: The libraries of conf/catalog.ini, which explains the fields, and the names that they
 * go by.
 */

/* A set of CUDA majors has this bit for each. Bit 0 is for releases that have none. */
static inline uint64_t cuda_major_bit(unsigned cuda_major)
{
    return cuda_major < 64 ? 1ULL << cuda_major : 0;
}

#define ALL_CUDA_MAJORS UINT64_MAX

/* The one member of such a set, or 0. */
static inline unsigned cuda_major_only(uint64_t set)
{
    return set && !(set & (set - 1)) ? (unsigned)__builtin_ctzll(set) : 0;
}

/* Runs the next statement with `release` pointing to each of a library's, the oldest first. */
#define release_each(release, library)                                                             \
    for (const struct release *release = /* NOLINT(bugprone-macro-parentheses) */                  \
         table_releases + (library)->first_release;                                                \
         (release) < table_releases + (library)->first_release + (library)->release_count;         \
         (release)++)

static inline const struct library *release_library(const struct release *release)
{
    return &table_libraries[release->library];
}

/* The driver's main library, and the CUDA runtime. */
#define catalog_driver() (&table_libraries[catalog_driver_index])
#define catalog_runtime() (&table_libraries[catalog_runtime_index])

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

/* What an object calls itself: its soname, or for want of one its file's name. */
const struct libname *object_name(struct machine *machine, struct object *object);

/* The same, but for an alias the name of the library behind it. */
const struct libname *object_real_name(struct machine *machine, struct object *object);

/* Takes apart the last component of `name`. */
const struct libname *catalog_name(struct machine *machine, const char *name);

/* The name "STEM.so.VERSION". */
const struct libname *catalog_compose(struct machine *machine, const char *stem,
                                      const char *version);

/* The known soname or ".so" name with which a string found in a binary begins, or NULL. */
const struct libname *catalog_mentioned(struct machine *machine, const char *text);

/* Whether `name` asks for one file (libcublas.so.12.4.5.8), rather than for a soname. */
bool catalog_is_file_name(const struct libname *name);

/* Whether `name` is a ".so" link's name, rather than a soname. */
bool catalog_is_link_name(const struct libname *name);

/* Whether they are different libraries of one family. A hashed `b` is private to its wheel. */
bool catalog_related(const struct libname *a, const struct libname *b);

/* The releases that have this soname: one per CUDA major. */
struct vec catalog_releases(struct machine *machine, const struct libname *name);

/* The same, but for a ".so" link's name all of the library's. */
struct vec catalog_releases_or_all(struct machine *machine, const struct libname *name);

/* The CUDA major that this soname implies, or 0. */
unsigned catalog_cuda_major(struct machine *machine, const struct libname *name);

/* The set of CUDA majors that have this soname. */
uint64_t catalog_cuda_majors(struct machine *machine, const struct libname *name);

/* The library's sonames in a set of CUDA majors, oldest first. */
struct vec catalog_sonames(struct machine *machine, const struct library *library,
                           uint64_t cuda_majors);

/* Whether `name` is a known library's, with a major above those of all its releases. */
bool catalog_is_future(const struct libname *name);

/* The stems that a library's `parts` or `extras` list for this soname. */
struct vec catalog_parts(struct machine *machine, const struct libname *name, table_offset list);

/* The package's name in a release's pip requirement or first conda specification. */
const char *catalog_package(struct arena *arena, const char *requirement);

/* The releases (struct release) that come in the pip package of that normalised name. */
struct vec catalog_wheel(struct machine *machine, const char *package);

/* What conf/packages.ini says of a normalised package name, which may be NULL. */
const struct traits *catalog_traits(const char *package);

#define package_traits(package) catalog_traits((package) ? (package)->name : NULL)

/* abi.c: What conf/abi.ini knows about putting one soname in the place of another. */

struct abi_pair {
    enum abi_policy policy;
    const char *reason; /* for ABI_OPT_IN and ABI_NEVER */
    unsigned checked;
    struct vec removed, changed; /* functions */
    struct vec filters;          /* struct alias_filter, without a provider */
};

/*
 * For a pair that the table does not list, the policy is ABI_UNKNOWN, but what differs between any
 * two majors from the one to the other (in either direction) still counts as changed, or as never.
 */
const struct abi_pair *abi_find(struct machine *machine, const struct libname *requested,
                                const struct libname *substitute);

/* The change from one soname of a library to the next, and the side of it that a caller is on. */
struct abi_boundary {
    const struct libname *older, *newer;
    bool before;
};

/*
 * The boundaries (struct abi_boundary) of which the keys of `functions` show a side: they include
 * functions that were removed there, or ones that were added, and not both.
 */
struct vec abi_boundaries(struct machine *machine, const struct map *functions);

/* The newest CUDA major that has added one of the keys of `functions` to the library; or 0. */
unsigned abi_newest_cuda_major(struct machine *machine, const struct library *library,
                               const struct map *functions);
