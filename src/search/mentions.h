/* What an object's strings show of the CUDA libraries that it opens by name. */
#pragma once

#include "search/process.h"

struct mentions {
    struct vec names;     /* sonames and ".so" names of the catalog's libraries */
    struct vec composed;  /* stems that await a version, as in "libcudart.so.%d" */
    struct map functions; /* strings that begin like those libraries' functions */
    struct vec words;     /* the keys of `functions` */
    bool unknown;         /* it is loaded and its file is gone, so it may name anything */
};

/* Reads all of the object's constant data, once. */
const struct mentions *mentions_of(struct machine *machine, struct object *object);

/* Adds what one string shows, such as a constant of Python code. */
void mentions_add(struct machine *machine, struct mentions *mentions, const char *text);

/* How many of the library's functions are among them. */
size_t mentions_count(const struct mentions *mentions, const struct library *library);

/* Whether the constant data of a file holds `text`, which is shorter than 128 bytes. */
bool mentions_text(struct machine *machine, const struct object *file, const char *text);
