/* What files tell of the driver and the GPUs. CUDA is never initialised, and unknown passes. */
#pragma once

#include "search/process.h"

/* Which GPUs must be able to run a library. */
enum gpu_demand {
    SOME_GPU,  /* for what a program was built with, as it knows which GPU it wants */
    EVERY_GPU, /* for what stands in for that */
};

/* The soname of the driver's main library. */
const char *driver_soname(struct machine *machine);

/* The kernel module's version, or NULL. */
const char *driver_kernel(struct machine *machine);

/* Whether the kernel module shows, or the loader finds the driver's library, as under WSL. */
bool driver_is_present(struct machine *machine, const struct process *process);

/* The version that programs get: a usable newer library's on the loader's path, else the kernel's.
 */
const char *driver_version(struct machine *machine, const struct process *process);

/* Why this machine cannot run a CUDA generation, or NULL. */
const char *driver_objection(struct machine *machine, const struct process *process,
                             unsigned generation, enum gpu_demand demand);

/* The driver version that would remove that objection; NULL if the GPUs are too old for any. */
const char *driver_needed(struct machine *machine, unsigned generation);

/* Whether there are GPUs with a PCI device ID below `id`: all of them, or for EVERY_GPU any. */
bool driver_gpus_below(struct machine *machine, unsigned long id, enum gpu_demand demand);

/* Why a library of the driver's cannot work on this machine, or NULL. */
const char *driver_mismatch(struct machine *machine, struct object *object);
