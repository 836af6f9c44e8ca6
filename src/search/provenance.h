/* What can be told of the release and the installation that a library or a package comes from. */
#pragma once

#include "search/process.h"

/* Its full version, from its file's name or its wheel's or conda's metadata; "" if unknown. */
const char *provenance_version(struct machine *machine, struct object *object);

/* Tells 550.54 from what WSL and Jetson put in its place, such as 1.1 and 35.4. */
bool provenance_is_driver_version(const char *version);

/*
 * The CUDA generation that one of NVIDIA's libraries was built for, or 0. For a major that the
 * catalog does not know yet, it is that of the newest known one.
 */
unsigned provenance_generation(struct machine *machine, struct object *object);

/* The set of generations on which a list of sonames agree; 0 if they show none, or disagree. */
uint64_t provenance_of_sonames(struct machine *machine, const struct vec *sonames);

/* The generation that a package's name, version or requirements show, or 0. */
unsigned provenance_of_package(struct machine *machine, struct package *package);

/* The generation in a name such as "nvidia-nccl-cu12" or "cuda129_h1a2b", or 0. */
unsigned provenance_of_name(const char *name);

/* The generation that any file was built for, by what it links or else by its package; or 0. */
unsigned provenance_built_for(struct machine *machine, struct object *object);

/* Whether two libraries lie in one directory, in one set of NVIDIA's wheels, or are one release. */
bool provenance_shared(struct machine *machine, struct object *a, struct object *b);
