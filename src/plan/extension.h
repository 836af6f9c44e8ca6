/* Extensions: modules to which a host, such as PyTorch, hands CUDA objects. */
#pragma once

#include "plan/closure.h"

/* The host's CUDA library among a list of struct object, or in a site-packages; else NULL. */
struct object *extension_host_among(const struct host *host, const struct vec *objects);
struct object *extension_host_in(struct machine *machine, const struct host *host,
                                 const char *site);

/* The host to which `object` is linked, or NULL. A host's own libraries are linked to it too. */
const struct host *extension_of(const struct object *object);

/* Whether an object that needs this name is linked to a host. */
bool extension_links_host(const char *needed);

/* Whether the request is a host's first, upon whose failure it would load its wheels itself. */
bool extension_host_falls_back(const struct situation *s);

/* A library whose handles a host gives to an extension. */
struct binding {
    struct object *host;
    const struct libname *soname; /* the host's own; NULL if nothing binds the extension */
};

/* What `extension`, which asks for `name`, must get. That may be the very soname. */
struct binding extension_binding(const struct situation *s, const struct closure *closure,
                                 struct object *extension, const struct libname *name);

/* Fills `problem` if the object that `edge` first reaches would misread a struct of its host's. */
bool extension_misreads(const struct situation *s, const struct closure *closure,
                        const struct edge *edge, struct problem *problem);
