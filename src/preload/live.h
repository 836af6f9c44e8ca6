/* The running process. What reads the list of objects needs the loader's lock. */
#pragma once

#include <link.h>

#include "plan/request.h"

/* The executable, which heads the list. */
struct link_map *live_program(void);

/* The name of its file. */
const char *live_program_name(struct arena *arena);

/* Whether the shim came in with the program, before glibc, rather than through dlopen. */
bool live_is_preloaded(void);

/* The lowest address of an object, or NULL. */
const void *live_start(const struct link_map *map);

/* The object that holds `address`; as for glibc, the executable if there is none. */
struct link_map *live_caller(const void *address);

/* Whether the object is in the program's own namespace, not one of dlmopen's. */
bool live_in_base_namespace(struct link_map *map);

/* Whether glibc's search for the bare `name` would end alike for `caller` and for the shim. */
bool live_same_search(struct arena *arena, struct link_map *caller, const char *name);

/* Whether the list of objects has one with that path, or that last component. */
bool live_has_file(const char *name);

/* Whether `name` is the object's soname or its file's name. */
bool live_answers_to(const struct link_map *map, const char *name);

/* Whether a listed object needs `name` and none answers to it, as only a half-loaded one can. */
bool live_lacks(const char *name);

/* Whether an object with that soname is loaded, so that glibc will not search at all. */
bool live_has_soname(const char *name);

/* Fills `process`, and sets the request's `caller` and `dirs`. */
void live_describe(struct machine *machine, struct link_map *caller, struct process *process,
                   struct request *request);
