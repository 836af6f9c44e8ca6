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

/* How glibc's search for a name depends on who calls. */
enum search {
    SEARCH_UNKNOWN,     /* it could not be found out */
    SEARCH_COMMON,      /* it would end alike for the caller and for the shim */
    SEARCH_CALLERS_OWN, /* a directory that only one of them searches has the name */
    SEARCH_NEEDLESS,    /* the same, but a loaded object has the name, so there is no search */
};

/* These two take the loader's lock themselves. `arena` must not be running a job. */
enum search live_search(struct arena *arena, struct link_map *caller, const char *name);

/* Whether `file` is still listed after failing to load for want of `unfound`, which may be NULL. */
bool live_is_half_loaded(const char *file, const char *unfound);

/* Fills `process`, and sets the request's `caller` and `dirs`. */
void live_describe(struct machine *machine, struct link_map *caller, struct process *process,
                   struct request *request);
