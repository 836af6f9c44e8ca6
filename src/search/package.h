/* What can be told of the release and the installation that a library comes from. */
#pragma once

#include "search/machine.h"

/* Its full version, from its file's name or its wheel's or conda's metadata; "" if unknown. */
const char *package_version(struct machine *machine, struct object *object);

/* The CUDA generation that it was built for, or 0. */
unsigned package_generation(struct machine *machine, struct object *object);

/* Whether two libraries lie in one directory, in one set of NVIDIA's wheels, or are one release. */
bool package_shared(struct machine *machine, struct object *a, struct object *b);

/* Whether it is one of the toolkit's stand-ins for linking, in which no function does anything. */
bool package_is_stub(struct machine *machine, struct object *object);
