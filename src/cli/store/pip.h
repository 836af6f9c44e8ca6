/* Running the environment's own installer, so that its mirrors, proxies and offline indexes apply.
 */
#pragma once

#include "cli/cli.h"

/* The words that start pip or uv for the command's environment; none if there is neither. */
struct vec pip_find(struct cli *cli);

enum pip_result {
    PIP_INSTALLED,
    PIP_FAILED,
    PIP_INTERRUPTED,
};

/*
 * Installs one wheel, without its dependencies, into `target`. The installer keeps its own files in
 * `scratch`, and shows its progress on standard error.
 */
enum pip_result pip_install(struct cli *cli, const struct vec *installer, const char *requirement,
                            const char *target, const char *scratch);
