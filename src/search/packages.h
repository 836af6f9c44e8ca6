/* The packages that pip, uv or conda have installed. Nothing is read before it is asked for. */
#pragma once

#include "base/fs.h"
#include "search/metadata.h"

struct package {
    const char *name;    /* normalised */
    const char *version; /* as the installer spelt it */
    const char *build;   /* conda's build string; NULL for a wheel */
    const char *root;    /* site-packages, or the conda prefix */
    const char *info;    /* its .dist-info directory, or its file in conda-meta */
    const char *damage;  /* what is wrong with the metadata that has been read so far, or NULL */

    bool lacks_metadata; /* that is because a file is absent */

    /* Private. */
    struct vec requirements, files;
    bool has_requirements, has_files;
};

struct packages {
    struct fs fs;

    /* Private. */
    struct map roots;
    char *buffer;
    size_t buffer_size;
};

/* Starts with nothing read. */
#define packages_new(in_arena) arena_make(in_arena, struct packages, .fs.arena = (in_arena))

/* The packages (struct package) in a site-packages directory or a conda prefix. */
const struct vec *packages_in(struct packages *packages, const char *root);

/* The one of those with a normalised `name`, or NULL. */
struct package *packages_named(struct packages *packages, const char *root, const char *name);

/* Reads the files of every package in `root`, which makes many calls of packages_owner quick. */
void packages_read_all(struct packages *packages, const char *root);

/* The package that installed the file at an absolute `path`, or its directory; NULL if none did. */
struct package *packages_owner(struct packages *packages, const char *path);

/* A package's struct requirement, and its struct owned_file. */
const struct vec *packages_requirements(struct packages *packages, struct package *package);
const struct vec *packages_files(struct packages *packages, struct package *package);

/* Whether the package requires the one of that name, and not only with an extra. */
bool packages_requires(struct packages *packages, struct package *package, const char *name);

/* Another package that lists one of this one's files too, or NULL. */
struct package *packages_other_owner(struct packages *packages, const struct package *package,
                                     const struct owned_file *file);

/* The package's record of the file at an absolute `path`, or NULL. */
const struct owned_file *packages_file(struct packages *packages, struct package *package,
                                       const char *path);
