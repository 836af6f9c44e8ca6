/* The files in which installers describe a package. Any bytes at all are safe to pass. */
#pragma once

#include "base/vec.h"

struct requirement {
    const char *name; /* normalised */
    const char *pin;  /* the version after "==": digits and dots, perhaps ending in ".*"; or NULL */
    const char *least; /* that, or the version after ">="; or NULL */
    bool optional;     /* only with an extra */
};

struct owned_file {
    const char *path;              /* below site-packages or the conda prefix */
    long long size;                /* as installed, or -1 */
    struct package *earlier_owner; /* packages.c's */
};

/* A package's name in lower case with "-" for each run of "-_."; NULL if it is not a valid one. */
const char *metadata_name(struct arena *arena, const char *text, size_t length);

/*
 * Each of these reads `text`, which a NUL follows, and appends to the lists. It returns what is
 * wrong with the file, or NULL; what was readable is appended all the same. Of a package's files,
 * only libraries, programs and each __init__.py are listed.
 */
const char *metadata_read_requirements(struct arena *arena, const char *text, size_t size,
                                       struct vec *requirements); /* METADATA */
const char *metadata_read_record(struct arena *arena, const char *text, size_t size,
                                 struct vec *files); /* RECORD */
const char *metadata_read_conda(struct arena *arena, const char *text, size_t size,
                                struct vec *requirements, struct vec *files);
