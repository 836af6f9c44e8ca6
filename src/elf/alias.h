/*
 * Writes an alias: a small shared object that stands under one soname and symbol version for a
 * library that has another. It needs its target by path, so the target keeps its own $ORIGIN.
 */
#pragma once

#include <stddef.h>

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

/*
 * code.c: The machine code of an alias. Each writer fills CODE_SIZE bytes (a jump: CODE_JUMP_SIZE)
 * at offset `at` of `image`. Values and statuses are below 4096.
 */

enum {
    CODE_JUMP_SIZE = 16,
    CODE_SIZE = 32
};

/* Jumps to the address stored at offset `slot`. */
void code_jump(char *image, size_t at, size_t slot);

/*
 * Returns `status` if the int that is argument number `argument` (1 to 6) is `value`; else goes on.
 */
void code_filter(char *image, size_t at, unsigned argument, unsigned value, unsigned status);

/* Passes the message at offset `text` to the code at offset `stop`. */
void code_guard(char *image, size_t at, size_t text, size_t length, size_t stop);

/* Writes that message to standard error and exits with 127, as glibc does for a missing symbol. */
void code_stop(char *image, size_t at);
