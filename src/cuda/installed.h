/* What this machine has of CUDA: the driver, the copies of each library, and their faults. */
#pragma once

#include "cuda/catalog.h"
#include "loader/loader.h"
#include "python/python.h"

/*
 * provenance.c: What can be told of the release and the installation that a library or a package
 * comes from.
 */

/* Its full version, from its file's name or its wheel's or conda's metadata; "" if unknown. */
const char *provenance_version(struct machine *machine, struct object *object);

/* Tells 550.54 from what WSL and Jetson put in its place, such as 1.1 and 35.4. */
bool provenance_is_driver_version(const char *version);

/*
 * The CUDA major that one of NVIDIA's libraries was built for, or 0. For a major that the
 * catalog does not know yet, it is that of the newest known one.
 */
unsigned provenance_cuda_major(struct machine *machine, struct object *object);

/* The set of CUDA majors on which a list of sonames agree; 0 if they show none, or disagree. */
uint64_t provenance_of_sonames(struct machine *machine, const struct vec *sonames);

/* The CUDA major that a package's name, version or requirements show, or 0. */
unsigned provenance_of_package(struct machine *machine, struct package *package);

/* The CUDA major in a name such as "nvidia-nccl-cu12" or "cuda129_h1a2b", or 0. */
unsigned provenance_of_name(const char *name);

/* The CUDA major that any file was built for, by what it links or else by its package; or 0. */
unsigned provenance_built_for(struct machine *machine, struct object *object);

/* Whether two libraries lie in one directory, in one set of NVIDIA's wheels, or are one release. */
bool provenance_shared(struct machine *machine, struct object *a, struct object *b);

/* mentions.c: What an object's strings show of the CUDA libraries that it opens by name. */

struct mentions {
    struct vec names;     /* sonames and ".so" names of the catalog's libraries */
    struct vec composed;  /* stems that await a version, as in "libcudart.so.%d" */
    struct vec linked_in; /* stems whose static archives have left their marks */
    struct map functions; /* strings that begin like those libraries' functions */
    struct vec words;     /* the keys of `functions` */
    bool unknown;         /* it is loaded and its file is gone, so it may name anything */
};

/* Reads all of the object's constant data, once. */
const struct mentions *mentions_of(struct machine *machine, struct object *object);

/* Adds what one string shows, such as a constant of Python code. */
void mentions_add(struct machine *machine, struct mentions *mentions, const char *text);

/* How many of the library's functions are among them. */
size_t mentions_count(const struct mentions *mentions, const struct library *library);

/* Whether the constant data of a file holds `text`, which is shorter than 128 bytes. */
bool mentions_text(struct machine *machine, const struct object *file, const char *text);

/* places.c: Where to look for a library, nearest first. */

enum tier {
    TIER_GIVEN, /* the query's own directories */
    TIER_SEARCH,
    TIER_CALLER,
    TIER_PYTHON,
    TIER_OTHER_PYTHON,
    TIER_CONDA,
    TIER_OWN_STORE,
    TIER_LOADER,
    TIER_VARIABLE,
    TIER_SHARED_STORE,
    TIER_LOADED,
    TIER_TOOLKIT,
    TIER_FALLBACK,
    TIER_KNOWN,
    TIER_COMPAT,
    TIER_COUNT,
};

/* Sets of tiers: those of the program's own environment, and those that the user has selected. */
#define TIERS_OWN                                                                                  \
    (1U << TIER_GIVEN | 1U << TIER_SEARCH | 1U << TIER_CALLER | TIERS_WHEELS | 1U << TIER_CONDA)
#define TIERS_SELECTED                                                                             \
    (1U << TIER_GIVEN | 1U << TIER_CALLER | 1U << TIER_PYTHON | 1U << TIER_OTHER_PYTHON |          \
     1U << TIER_CONDA | TIERS_STORES | 1U << TIER_LOADER | 1U << TIER_VARIABLE)
/* Those that `fix` fills. */
#define TIERS_STORES (1U << TIER_OWN_STORE | 1U << TIER_SHARED_STORE)

/* Those in which Python itself would find a wheel. */
#define TIERS_WHEELS (1U << TIER_PYTHON | 1U << TIER_OTHER_PYTHON)

struct query {
    const struct libname *name;
    bool any_version;
    bool lowest_major;      /* among equals; otherwise the newest wins */
    unsigned skipped_tiers; /* a set */
    struct vec given;       /* directories to try before all others */
    const char *caller;     /* the path of the file that wants it; NULL if that tells nothing */
    const struct vec *caller_dirs; /* what glibc searches for it before the cache; may be NULL */
};

struct place {
    const char *root;
    const struct vec *below; /* patterns for its directories; NULL if `root` is the directory */
    bool trusted;            /* the user named it, or the program runs from it */
    bool as_near;            /* as the place before it */
    bool exact_name_only;    /* not worth reading for files of other names */
};

/* A tier's struct place. */
struct vec places_list(struct machine *machine, const struct process *process,
                       const struct query *query, enum tier tier);

/* The directories that a place stands for; some may not exist. */
struct vec places_dirs(struct machine *machine, const struct place *place);

/* The patterns for the directories below a site in which a wheel may have the library. */
const struct vec *places_in_wheels(struct arena *arena, const struct library *library);

/* The directories of the toolkit that a variable selects; none if no variable does. */
struct vec places_of_selected_toolkit(struct machine *machine);

/* What to call a tier, for people. */
const char *places_tier_name(enum tier tier);

/*
 * copies.c: The copies of a library on this machine, best first, each found only when it is asked
 * for.
 */

struct copy {
    struct object *object;
    const struct libname *name; /* what it calls itself */
    enum tier tier;             /* TIER_COUNT if it was not looked for */
    bool exposed;               /* in a place that nobody named and anyone can write to */
};

struct copies {
    struct machine *machine;
    const struct process *process;
    struct query query;
    struct vec seen; /* struct object; those put here at the start are passed over */

    /* Private; zero at the start. */
    enum tier next_tier;
    struct vec places, ready;
    size_t next_place, next_ready;
    bool guessed; /* the next place has been tried for the exact name only */
};

/* Returns NULL after the last. Files that cannot be loaded are among them, aliases are not. */
const struct copy *copies_next(struct copies *copies);

/* Whether the next copy is the first of several that are equally near. */
bool copies_at_choice(struct copies *copies);

/* Puts first, among those, the copies of a CUDA major. */
void copies_prefer(struct copies *copies, unsigned cuda_major);

/* Whether `object` is a copy of what `query` asks for. */
bool copies_wanted(struct machine *machine, const struct query *query, struct object *object);

/*
 * driver.c: What files tell of the driver and the GPUs. CUDA is never initialised, and unknown
 * passes.
 */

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

/* The version that programs get: a usable compat driver's, or else the kernel module's. */
const char *driver_version(struct machine *machine, const struct process *process);

/* Why this machine cannot run a CUDA major, or NULL. */
const char *driver_objection(struct machine *machine, const struct process *process,
                             unsigned cuda_major, enum gpu_demand demand);

/* The driver version that would remove that objection; NULL if the GPUs are too old for any. */
const char *driver_needed(struct machine *machine, unsigned cuda_major);

/* The first release of a CUDA major whose PTX the driver does not know, such as "12.3"; or NULL. */
const char *driver_compiler_limit(struct machine *machine, const struct process *process,
                                  unsigned cuda_major);

/* The newest version of PTX that the driver accepts, in tenths; 0 if that is unknown. */
unsigned driver_newest_ptx(struct machine *machine, const struct process *process);

/* Why a library of the driver's cannot work on this machine, or NULL. */
const char *driver_mismatch(struct machine *machine, struct object *object);

/* gpus.c: The GPUs, going by their PCI IDs. */

struct gpu {
    unsigned capability; /* 86 for 8.6; 0 if it is unknown */
    bool consumer;       /* a GeForce or a Titan */
};

/* Each struct gpu of the machine. */
const struct vec *gpus_of(struct machine *machine);

/* Whether the demand is met although that many of them are not served. */
bool gpus_are_enough(struct machine *machine, size_t unserved, enum gpu_demand demand);

/* Whether it is not met by code that needs at least that capability. */
bool gpus_older_than(struct machine *machine, unsigned capability, enum gpu_demand demand);

/* kernels.c: Which GPUs the device code of a file can run on. */

struct kernels {
    uint64_t size;      /* 0 if it has none, or none that can be read */
    bool *serves;       /* for each of the machine's GPUs */
    struct vec targets; /* as nvcc names them; of a large file, only those of its first part */
};

struct kernels kernels_of(struct machine *machine, const struct process *process,
                          const struct object *object);

/* The oldest GPU that it has any code for, if a GPU of the machine is older still; else 0. */
unsigned kernels_lowest_target(struct machine *machine, struct object *object);

/* judge.c: The one judge of a copy of a library: the shim and every subcommand ask it. */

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
