/* A step: one file stands for one name. */
#pragma once

#include "config/abi.h"
#include "elf/alias.h"
#include "plan/problem.h"

/* The rung that chose a file. An unversioned name becomes a soname, which then climbs these. */
enum rung {
    RUNG_RULE,
    RUNG_HOST,
    RUNG_SAME_SONAME,
    RUNG_NEWER_MAJOR,
    RUNG_SHIPPED, /* see shipped.h */
};

struct step {
    const char *name;
    const struct libname *soname; /* what `name` means: for libcublas.so, the soname chosen */
    struct object *target;
    struct problem problem; /* that it solves */
    const char *asker;      /* who needs it, for people; may be NULL */
    enum rung rung;
    const struct abi_pair *pair; /* NULL if the target has that soname */
    const char *basis;           /* the rule's origin, or why the soname was chosen; may be NULL */
    const char *passed_over;     /* what became of a `use` rule's earlier choice, or NULL */
    const char *version;         /* the symbol version that an alias must add, or NULL */
    struct vec guards;           /* the functions that must not be reached */
    struct vec filters;          /* struct alias_filter */
    bool linked;                 /* glibc itself must know the name, as when an object needs it */
};

/* Whether the name can be served only through an alias. */
bool step_needs_alias(const struct step *step);

/* That alias. */
struct alias step_alias(struct arena *arena, const struct step *step);
