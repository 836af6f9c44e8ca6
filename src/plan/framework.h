/*
 * A framework's soname is the framework's file. A process has one object for each soname, and some
 * sonames are the same in several CUDA majors. If a rescue loaded another copy before the framework
 * was imported, the framework would get that one too.
 */
#pragma once

#include "plan/planner.h"

struct framework_copy {
    struct object *file;      /* NULL if no framework has the soname */
    struct object *framework; /* its CUDA library */
};

/*
 * The file that an installed framework would load for a soname, if that framework can run here. A
 * framework's own requests are not bound by this, since it may be its file that needs replacing.
 */
struct framework_copy framework_copy(struct planner *p, const struct libname *name);

/* Whether loading `object` as `name` would take that soname from a framework. */
bool framework_is_displaced(struct planner *p, const char *name, const struct object *object);
