/* The one judge of a copy of a library: the shim and every subcommand ask it. */
#pragma once

#include "search/copies.h"
#include "search/driver.h"

enum flaw_kind {
    FLAW_NONE,
    FLAW_UNLOADABLE,   /* glibc would refuse it, or it is not safe to give to glibc */
    FLAW_STUB,         /* one of the toolkit's files for linking, in which nothing works */
    FLAW_OTHER_DRIVER, /* a driver's library that does not go with the kernel module */
    FLAW_TOO_NEW,      /* the driver or the GPUs are too old for its CUDA major */
    FLAW_DROPS_GPU,    /* this release no longer supports the GPUs */
    FLAW_INCOMPLETE,   /* it lacks a function that every real copy has */
};

struct flaw {
    enum flaw_kind kind;
    const char *text; /* NULL for FLAW_NONE */
};

/* What is wrong with this copy on this machine, whoever asks for it. */
struct flaw judge_copy(struct machine *machine, const struct process *process,
                       struct object *object, enum gpu_demand demand);

/* Why a copy that a search has found must not be supplied, or NULL. */
const char *judge_candidate(struct machine *machine, const struct process *process,
                            const struct copy *copy);

/* The next of `copies` that may be supplied and is a later release than `than`, or NULL. */
const struct copy *judge_next_newer(struct copies *copies, struct object *than);

/* The version from which the library drops the GPUs of this machine, or NULL. */
const char *judge_ceiling(struct machine *machine, const struct library *library,
                          enum gpu_demand demand);
