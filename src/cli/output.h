/* Writing for people and for programs. Names from outside stay text in both. */
#pragma once

#include <jansson.h>

#include "cli/cli.h"

enum colour {
    COLOUR_PLAIN = 0,
    COLOUR_BOLD = 1,
    COLOUR_DIM = 2,
    COLOUR_RED = 31,
    COLOUR_GREEN = 32,
    COLOUR_YELLOW = 33,
    COLOUR_CYAN = 36,
};

/* Prints `label`, coloured on a terminal and padded to `width`, then `text` and a newline. */
void output_line(struct cli *cli, enum colour colour, int width, const char *label,
                 const char *text);

/* To standard error. The arguments must be printable already. */
void output_error(struct cli *cli, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* "cudashim: SUBJECT: strerror(error)" */
void output_failure(struct cli *cli, const char *subject, int error);

/* Prints the mistakes in the rules to standard error. */
void output_rule_errors(struct cli *cli);

/* On a terminal, once a scan has taken long: a line that the next call replaces. NULL clears it. */
void output_progress(struct cli *cli, const char *text);

/* A JSON string, with bytes that are not UTF-8 written as \xNN; null for NULL or "". */
json_t *output_string(struct cli *cli, const char *text);
json_t *output_strings(struct cli *cli, const struct vec *texts);

/* Prints the document and releases it. */
void output_json(struct cli *cli, json_t *document);
