/* Advice: the ways out of a problem, as lines for a shell. */
#pragma once

#include "cli/cli.h"

/* Lines are printed in this order, which is the order in which to run them. */
enum remedy_kind {
    REMEDY_FETCH,   /* `fix` downloads a wheel */
    REMEDY_ENABLE,  /* `fix` enables the Python environment */
    REMEDY_PACKAGE, /* install or replace a package of the environment */
    REMEDY_RULE,
    REMEDY_DRIVER,
    REMEDY_SETTING, /* change a variable or the loader's path */
    REMEDY_LINK,
    REMEDY_PRELOAD,
    REMEDY_RUN,
    REMEDY_KINDS,
};

struct remedy {
    enum remedy_kind kind;
    const char *line; /* NULL for what `fix` does; a comment if no command can do it */
    const char *requirement, *soname; /* for REMEDY_FETCH */
};

/* Appends a struct remedy whose line is printf's output. It lives as long as the machine. */
void advice_add(struct cli *cli, struct vec *remedies, enum remedy_kind kind, const char *format,
                ...) __attribute__((format(printf, 4, 5)));

/* Each of these appends the struct remedy for: one of a plan's refusals or cautions; */
void advice_for_refusal(struct cli *cli, struct vec *remedies, const struct plan *plan,
                        const struct refusal *refusal);
/* the copy that glibc finds, without a substitute; */
void advice_for_found(struct cli *cli, struct vec *remedies, const struct situation *s,
                      const struct problem *problem);
/* an extension that does not fit the installed host; */
void advice_for_mismatch(struct cli *cli, struct vec *remedies, const struct situation *s,
                         struct object *extension, struct object *host);
/* a generation that the driver or the GPUs are too old for; */
void advice_for_driver(struct cli *cli, struct vec *remedies, unsigned generation);
/* adding a line to the rule for a name; */
void advice_for_rule(struct cli *cli, struct vec *remedies, const char *name, const char *line,
                     bool is_alternative);
/* giving the plan's process the shim. Replacing a copy that loads takes `run`. */
void advice_for_shim(struct cli *cli, struct vec *remedies, const struct plan *plan,
                     bool replaces_a_copy);

/* The lines for a list of struct remedy. `fix` is given `paths`, which end in NULL. */
struct vec advice_lines(struct cli *cli, const struct vec *remedies, char **paths);
