/* From plans to observations. */
#pragma once

#include "cli/check/findings.h"

/* A survey_visitor, for a struct findings. */
void observe_subject(void *findings, const struct subject *subject);

/* Adds what a plan refuses, cautions against and rescues. `subject` may be NULL. */
void observe_plan(struct findings *findings, struct unit *unit, const struct subject *subject,
                  const struct plan *plan);
