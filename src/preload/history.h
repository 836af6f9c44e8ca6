/*
 * What the shim keeps between calls. Lists only grow, by one atomic store, so fork is safe. All but
 * the first four functions need the loader's lock. Without memory, a thing is not remembered.
 */
#pragma once

#include "search/machine.h"

/* Whether anything has been rescued in this process. */
bool history_has_rescues(void);

/* False once the rules have been read, if there were none. */
bool history_may_have_rules(void);

/* Records the last component of a name that is given to dlopen. This allocates nothing. */
void history_add_request(const char *name);

/* Whether that was done for such a name. It may say yes wrongly, but never no. */
bool history_may_have_requested(const char *name);

/* Keeps the names that rules are for, unless it has them already. */
void history_keep_rules(const struct config *config);

/* False if rules have been read and none of them is for `name`. */
bool history_may_have_rule(const char *name);

/* Records that `name` stands for `path`; and the path for which it last stood, or NULL. */
void history_add_remap(const char *name, const char *path);
const char *history_remap(const char *name);

/* Records that `asker` was refused a soname; and all those that it was. */
void history_add_refusal(const char *asker, const char *soname);
struct vec history_refusals(struct arena *arena, const char *asker);

/* Who keeps an object loaded, besides the objects that need it. See holders.h. */
enum holder {
    HOLDER_UNKNOWN,
    HOLDER_RESCUE,
    HOLDER_PROGRAM, /* through a handle, and perhaps a rescue too */
};

/* Records that for an object, which may be yet to load; and what was recorded. */
void history_set_holder(struct arena *arena, const struct object *object, enum holder holder);
enum holder history_holder(struct arena *arena, const struct object *object);

/* The paths of the executable, which cannot be found again once the process has moved. */
void history_keep_programs(const struct vec *paths);
struct vec history_programs(struct arena *arena);

/* A copy of `text` that lasts, or NULL. */
const char *history_string(const char *text);

/* How many objects the shim has loaded. Needs no lock. */
unsigned history_loads(void);
void history_count_load(void);
