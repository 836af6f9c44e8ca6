/* The process as one request is to see it: without the loaded objects that must not serve it. */
#pragma once

#include "plan/request.h"

/* As it would be if nothing had been rescued. */
struct process view_without_rescues(struct arena *arena, const struct process *process);

/* The same, except to a rescued library that opens a sibling: it sees no other installation's. */
struct process view_for(struct machine *machine, const struct process *process,
                        const struct request *request);
