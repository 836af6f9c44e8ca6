/*
 * The files of conf/, which explain the fields, as tools/tables.py makes constants of them. They
 * hold offsets and no pointers, since each pointer would be relocated at the start of every
 * process.
 */
#pragma once

#include "base/vec.h"

#pragma GCC visibility push(hidden)

/* A string or a list (see vec.h) in the pool; 0 if it is empty. Equal ones have one offset. */
typedef uint32_t table_offset;

extern const char table_pool[];

static inline const char *table_text(table_offset offset)
{
    return table_pool + offset;
}

/* Runs the next statement with `row` pointing to each row of a table. */
#define table_each(row, table)                                                                     \
    for (__typeof__(&*(table)) row = (table); /* NOLINT(bugprone-macro-parentheses) */             \
         (row) < (table) + table##_count; (row)++)

struct library {
    char stem[40];
    table_offset family, capability, exclusive, ceiling;
    table_offset exports, symbols, wheel_dirs, links;
    table_offset parts, extras; /* each item is VERSION:STEM */
    uint16_t first_release, release_count, ceiling_gpu;
    bool mixes, driver, addon, occasional, often_static, internal, compiler;
};

struct release {
    char version[12]; /* a pattern for what follows ".so." in the soname */
    uint16_t library, cuda_major;
    table_offset pip, conda; /* 0 if this architecture has no such package */
};

enum abi_policy {
    ABI_UNKNOWN,
    ABI_SUBSTITUTE,
    ABI_OPT_IN,
    ABI_NEVER,
};

struct abi_row {
    table_offset older, newer, reason, removed, changed, added;
    enum abi_policy policy;
    unsigned checked;
};

struct abi_filter_row {
    table_offset function;
    unsigned pair, argument, value, status;
};

struct framework {
    char name[16];
    table_offset first, libraries, links, exports;
};

/* A framework's functions that return one kind of thing: a struct, or one library's handle. */
struct getter {
    table_offset thing, functions;
    unsigned framework;
    bool is_struct;
};

struct cuda_requirements {
    table_offset driver, oldest, layouts;
    unsigned cuda_major, gpu;
};

/* Compute capabilities and versions of PTX are in tenths: 86 for 8.6. */
struct driver_branch {
    unsigned branch, cuda_major, cuda_minor, ptx_version;
};

struct gpu_row {
    uint16_t id;
    uint8_t capability;
    bool consumer;
};

struct build_row {
    table_offset package, requirement, index, companions, removed;
    unsigned cuda_major, oldest_gpu, newest_gpu;
};

struct cpu_build_row {
    table_offset package, gpu_files;
    bool helper;
};

struct traits {
    table_offset pattern, needs, follows;
    bool optional, finder, finds, versioned, strict;
};

extern const struct library table_libraries[];
extern const struct release table_releases[];
extern const struct abi_row table_pairs[];
extern const struct abi_filter_row table_filters[];
extern const struct framework table_frameworks[];
extern const struct getter table_getters[];
extern const struct cuda_requirements table_cuda_majors[];
extern const struct traits table_traits[];
extern const struct driver_branch table_branches[];
extern const struct gpu_row table_gpus[];
extern const struct build_row table_builds[];
extern const struct cpu_build_row table_cpu_builds[];
extern const size_t table_libraries_count, table_releases_count, table_pairs_count,
    table_filters_count, table_frameworks_count, table_getters_count, table_cuda_majors_count,
    table_traits_count, table_branches_count, table_gpus_count, table_builds_count,
    table_cpu_builds_count, catalog_driver_index, catalog_runtime_index;

/* The pairs of characters with which the catalog's functions begin, one after another. */
extern const char catalog_function_starts[];

/* Lists: PACKAGE=MEGABYTES, and places.ini's sections. */
extern const char table_sizes[], places_site[], places_wheel[], places_store[], places_home_store[],
    places_libdir[], places_archive[], places_selected[], places_variable[], places_compiler[],
    places_toolkit[], places_directory[], places_driver[], places_wsl[], places_compat[],
    places_compat_name[], places_container[], places_linker[], places_data[], places_bridge[],
    places_framework[], places_plain[], places_variants[], places_old_variants[], places_tool[],
    places_ffmpeg[];

#pragma GCC visibility pop
