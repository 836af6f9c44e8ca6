/* An examination, for people and for programs. */
#pragma once

#include "cli/check/examination.h"
#include "cli/output.h"

/* Prints the report. */
void print_text(struct cli *cli, const struct examination *examination);

/* Prints lines for a shell under their heading, if there are any. */
void print_commands(struct cli *cli, const struct vec *lines);

/* The same as the object that cudashim(1) describes. */
json_t *print_json(struct cli *cli, const struct examination *examination);
