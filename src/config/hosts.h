/* The hosts of conf/hosts.ini and the packages of conf/packages.ini, which explain the fields. */
#pragma once

#include "config/builtin.h"

/* Functions of a host's that return one kind of thing. */
struct getter {
    const char *thing; /* a struct's name, or a library's stem */
    struct vec functions;
};

struct host {
    const char *name;
    const char *first; /* may be NULL */
    struct vec libraries, links, exports;
    struct vec structs, handles; /* struct getter */
};

/* Every struct host. */
struct vec hosts_read(struct arena *arena);

/* Whether the struct `name` is known to have one layout in two generations. */
bool hosts_same_layout(struct arena *arena, const char *name, unsigned a, unsigned b);

/* The section of conf/packages.ini for a normalised package name, or NULL. */
const struct builtin *hosts_package_traits(struct arena *arena, const char *package);
