/* Fills a snapshot from the running process. All but the first two need the loader's lock. */
#pragma once

#include <link.h>

#include "search/snapshot.h"

/* The object that holds `address`; as for glibc, the executable if there is none. */
struct link_map *live_caller(const void *address);

/* Whether the object is in the program's own namespace, not one of dlmopen's. */
bool live_in_base_namespace(struct link_map *map);

/* Whether glibc's search for the bare `name` would end alike for `caller` and for the shim. */
bool live_same_search(struct arena *arena, struct link_map *caller, const char *name);

/* Whether the list of objects has one with that path, or that last component. */
bool live_has_file(const char *name);

/* Whether a listed object needs `name` and none answers to it, as only a half-loaded one can. */
bool live_lacks(const char *name);

/* Whether an object with that soname is loaded, so that glibc will not search at all. */
bool live_has_soname(const char *name);

/* Sets `caller`, `programs`, `dirs` and `loaded`. */
void live_snapshot(struct machine *machine, struct link_map *caller, struct snapshot *snapshot);
