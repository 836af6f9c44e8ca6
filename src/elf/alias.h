/*
 * Writes an alias: a small shared object that stands under one soname and symbol version for a
 * library that has another. It needs its target by path, so the target keeps its own $ORIGIN.
 */
#pragma once

#include "elf/elf.h"

/* A version that every alias defines, and by which one is recognised. */
#define ALIAS_MARK "CUDASHIM_ALIAS"

/* One value of one argument that must not reach a function. The call returns `status` instead. */
struct alias_filter {
    const char *function;
    unsigned argument, value, status; /* see code_filter */
    struct elf *provider; /* the target or a library that it needs, for which alias_can_filter */
};

struct alias {
    const char *soname;
    bool anonymous;     /* `soname` is only for messages */
    struct vec needed;  /* paths: the target's alone, or without a target any number */
    struct elf *target; /* NULL for an object that only needs others */
    /*
     * A version that the target lacks, or NULL. Each function that the target has under a version
     * gets one jump under this one. The target's other symbols are reached through the dependency.
     */
    const char *version;
    /* Functions that must not be reached. Calling one names it and exits with status 127. */
    struct vec guards;
    struct vec filters; /* struct alias_filter */
};

/* Returns the object's bytes. */
struct elf_span alias_write(struct arena *arena, const struct alias *alias);

/* The path of the library for which `elf` stands, or NULL if it is no alias. */
const char *alias_target(struct elf *elf);

/* Whether a symbol can stand under another version: a function can, data cannot. */
bool alias_can_jump(const Elf64_Sym *symbol);

/* Whether an alias can pass calls on to the provider's `function`, which takes a symbol version. */
bool alias_can_filter(struct elf *provider, const char *function);
