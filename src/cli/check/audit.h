/* What is wrong although it loads, and that no plan notices. */
#pragma once

#include "cli/check/findings.h"

/* Looks at the copies that a subject gets, and at how it fits its host. */
void audit_subject(struct findings *findings, struct unit *unit, const struct subject *subject);

/* Notes it if the driver or the GPUs are too old for `library`, and returns whether they are. */
bool audit_generation(struct findings *findings, struct unit *unit, const struct subject *subject,
                      const struct plan *plan, const struct edge *edge, struct object *library);

/* Notes a plan's problem with a host as a finding about the two packages. */
void audit_host_mismatch(struct findings *findings, struct unit *unit,
                         const struct subject *subject, const struct problem *problem,
                         const char *text);
