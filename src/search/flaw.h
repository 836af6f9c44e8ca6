/* What makes a copy useless, whoever asks for it. */
#pragma once

#include "search/copies.h"
#include "search/driver.h"

/* Why `copy` must not be loaded, or NULL. */
const char *flaw_find(struct machine *machine, const struct process *process,
                      const struct copy *copy);

/* Why a file that glibc does load cannot work, being a stub or the wrong driver's; or NULL. */
const char *flaw_wrong_file(struct machine *machine, struct object *object);

/* Why the driver or the GPUs are too old for one of NVIDIA's libraries, or NULL. */
const char *flaw_too_new(struct machine *machine, const struct process *process,
                         struct object *object, enum gpu_demand demand);

/* Whether it is one of the toolkit's stand-ins for linking, in which no function does anything. */
bool flaw_is_stub(struct machine *machine, struct object *object);

/* "lacks NAME" for the first of `symbols` that `object` does not export, or NULL. */
const char *flaw_lacking(struct arena *arena, struct object *object, const struct vec *symbols);
