/* One whole run of `check`, which `fix` repeats. */
#pragma once

#include "cli/check/findings.h"

struct examination {
    struct files files;
    struct findings findings;
    size_t file_count;
    const char *driver; /* its version, or NULL */
    bool rule_errors;
};

/* Examines the command's arguments, or else its environment. NULL after saying what is wrong. */
struct examination *examination_run(struct cli *cli);

/* The worst severity, leaving out what is optional. */
enum severity examination_worst(const struct examination *examination);

/* What `check` exits with. */
int examination_exit_status(struct cli *cli, const struct examination *examination);

/* The word for a severity. */
const char *examination_word(enum severity severity);
