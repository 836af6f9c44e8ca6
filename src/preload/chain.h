/* The order of glibc's list of objects, which decides who gets a name. Needs the loader's lock. */
#pragma once

#include <link.h>

/* Moves `map` ahead of every other object that has `name` as its soname or its file's name. */
void chain_put_first(struct link_map *map, const char *name);

/* Moves `map` to the end. */
void chain_put_last(struct link_map *map);
