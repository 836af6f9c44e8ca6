/* An examination, for people and for programs. */
#pragma once

#include "cli/check/examination.h"
#include "cli/output.h"

/* Whether `cudashim fix` would carry out the remedy. */
bool print_is_for_fix(const struct remedy *remedy);

/* Prints the report. With `offer_fix`, that command comes first among the remedies. */
void print_text(struct cli *cli, const struct examination *examination, bool offer_fix);

/* The same as the object that cudashim(1) describes. */
json_t *print_json(struct cli *cli, const struct examination *examination);
