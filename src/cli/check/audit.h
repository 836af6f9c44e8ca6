/* What is wrong although it loads, and that no plan notices. */
#pragma once

#include "cli/check/findings.h"
#include "search/judge.h"

/* Looks at the copies that a subject gets, and at how it fits its host. */
void audit_subject(struct findings *findings, struct unit *unit, const struct subject *subject);

/* Notes it if the driver or the GPUs are too old for a copy. Returns what the judge says of it. */
enum flaw_kind audit_copy(struct findings *findings, struct unit *unit,
                          const struct subject *subject, const struct edge *edge,
                          struct object *copy);

/* Notes a plan's problem with a host as a finding about the two packages. */
void audit_host_mismatch(struct findings *findings, struct unit *unit,
                         const struct subject *subject, const struct problem *problem,
                         const char *text);
