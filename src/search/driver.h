/* What files tell of the driver and the GPUs. CUDA is never initialised, and unknown passes. */
#pragma once

#include "search/snapshot.h"

/* The kernel module's version, or NULL. */
const char *driver_kernel(struct machine *machine);

/* The version that programs get: a newer libcuda's on the loader's path, else the kernel's. */
const char *driver_version(struct machine *machine, const struct snapshot *snapshot);

/* Why this machine cannot run a CUDA generation, or NULL. */
const char *driver_objection(struct machine *machine, const struct snapshot *snapshot,
                             unsigned generation);

/* Why a library of the driver's cannot work with the kernel module, or NULL. */
const char *driver_mismatch(struct machine *machine, struct object *object);

/* Tells 550.54 from what WSL and Jetson put in its place, such as 1.1 and 35.4. */
bool driver_is_version(const char *version);
