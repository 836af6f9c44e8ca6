/* The second half of `check`: turns plans into findings, verdicts and advice. */
#pragma once

#include "diagnose/scan.h"

/*
 * installer.c: Which release of which package has a library, and the commands that install
 * packages.
 */

struct wanted {
    const struct libname *name;
    unsigned cuda_major;  /* to prefer, or 0 */
    const char *minimum;  /* may be NULL */
    struct object *found; /* a copy that will not do, or NULL */
    const char *caller;   /* the path of the file that wants it, or NULL */
};

/*
 * What to ask pip for, or NULL if no wheel that this machine can use has the library. It is made
 * from the catalog's names and from digits alone, so it is safe to give to an installer.
 */
const char *installer_requirement(struct machine *machine, const struct process *process,
                                  const struct wanted *wanted);

/* The conditions on the version in a requirement. */
const char *installer_specifiers(struct arena *arena, const char *requirement);

/* The command that puts the library into the process's conda environment, or NULL. */
const char *installer_conda_command(struct machine *machine, const struct process *process,
                                    const struct wanted *wanted);

/* tools.c: The commands of the tool that owns an environment. Arguments are shell words. */

/* `pip install` or `pip uninstall`, by the pip or uv of the process's environment. */
const char *tools_pip(struct machine *machine, const struct process *process, const char *verb,
                      const char *arguments);

/* Writes a wheel's files again. */
const char *tools_reinstall(struct machine *machine, const struct process *process,
                            const char *requirement);

/* Upgrades the package `name` and as little else as can be, in the project if there is one. */
const char *tools_upgrade(struct machine *machine, const struct process *process, const char *name,
                          const char *requirements);

/* Installs into a conda environment, with conda, mamba or pixi. */
const char *tools_conda(struct arena *arena, const char *prefix, const char *arguments);

/* The conda package that the package is, or came with; or NULL. */
const struct package *tools_conda_owner(struct machine *machine, const struct package *package);

/* builds.c: The builds of conf/builds.ini. Remedies are appended, and `package` may be NULL. */

/* Advises the build of the package that fits the driver and the GPUs. False if none is known. */
bool builds_advise(struct cli *cli, struct vec *remedies, const struct process *process,
                   const struct package *package);

/* Advises what to do if the driver or the GPUs are too old for the package's CUDA major. */
void builds_advise_for_machine(struct cli *cli, struct vec *remedies, const struct process *process,
                               const struct package *package, unsigned cuda_major);

/* Whether the package is the CPU build of something that has one for GPUs. */
bool builds_is_for_cpu(struct machine *machine, const struct package *package);

/* mismatch.c: An extension that does not fit the installed framework. */

/* The release of `framework` that `package` pins, if the installed one is another; else NULL. */
const char *mismatch_pin(struct machine *machine, struct package *package,
                         const struct package *framework);

/* Appends the remedies. */
void mismatch_advise(struct cli *cli, struct vec *remedies, const struct situation *s,
                     struct object *extension, struct object *framework);

/* advice.c: The ways out of a problem, as lines for a shell. */

/* Lines are printed in this order, which is the order in which to run them. */
enum remedy_kind {
    REMEDY_FETCH,     /* `fix` downloads a wheel */
    REMEDY_REAL_COPY, /* it does so although something else serves */
    REMEDY_ENABLE,    /* `fix` enables the Python environment */
    REMEDY_BUILD,     /* install the build of a package that fits the driver and the GPUs */
    REMEDY_ANY_BUILD, /* a hint to that effect, which is left out if there is such a command */
    REMEDY_PACKAGE,   /* install or replace a package of the environment */
    REMEDY_RULE,
    REMEDY_DRIVER,
    REMEDY_SETTING, /* change a variable or the loader's path */
    REMEDY_LINK,
    REMEDY_PRELOAD,
    REMEDY_RUN,
    REMEDY_KINDS,
};

struct remedy {
    enum remedy_kind kind;
    const char *line; /* NULL for what `fix` does; a comment if no command can do it */
    const char *requirement, *soname; /* of the wheel to download, or NULL */
};

/* Appends a struct remedy whose line is printf's output. It lives as long as the machine. */
void advice_add(struct cli *cli, struct vec *remedies, enum remedy_kind kind, const char *format,
                ...) __attribute__((format(printf, 4, 5)));

/* Each of these appends the struct remedy for: one of a plan's errors or warnings; */
void advice_for_error(struct cli *cli, struct vec *remedies, const struct plan *plan,
                      const struct load_error *error);
/* a remap that should give way to the environment's own real copy; */
void advice_for_remap(struct cli *cli, struct vec *remedies, const struct plan *plan,
                      const struct remap *remap);
/* the copy that glibc finds, without a substitute; */
void advice_for_found(struct cli *cli, struct vec *remedies, const struct situation *s,
                      const struct problem *problem);
/* adding a line to the rule for a name; */
void advice_for_rule(struct cli *cli, struct vec *remedies, const char *name, const char *line,
                     bool is_alternative);
/* giving the plan's process the shim. Replacing a copy that loads takes `run`. */
void advice_for_shim(struct cli *cli, struct vec *remedies, const struct plan *plan,
                     bool replaces_a_copy);

/* Whether this command runs in a container. */
bool advice_in_container(struct cli *cli);

/* The lines for a list of struct remedy. `fix` is given `paths`, which end in NULL. */
struct vec advice_lines(struct cli *cli, const struct vec *remedies, char **paths);

/*
 * findings.c: What `check` has to say. While the scan runs, each subject becomes a unit with
 * observations. How much those matter depends on the rest of the unit's package, so they become
 * findings, one for each cause, only afterwards. All of this outlives the machine.
 */

/* A scale, from the worst. */
enum severity {
    SEVERITY_BROKEN,
    SEVERITY_WARNING,
    SEVERITY_RESCUED,
    SEVERITY_OPTIONAL,
    SEVERITY_NONE, /* not worth reporting */
};

/* A scale of how far the best of a group's units gets. */
enum best {
    BEST_NOTHING,
    BEST_WITHOUT_CUDA,
    BEST_CUDA,
    BEST_CUDA_UNAIDED,
};

/* A package, or the files of one directory that belong to none. */
struct group {
    struct package *package; /* may be NULL */
    bool installed;          /* it lies in a Python or conda environment */
    bool nvidias;            /* it is one of the catalog's own packages */
    bool uses_cuda;
    unsigned cuda_major, declared; /* by what it loads, and by its metadata; or 0 */

    enum best best;
    bool fixable;     /* a module that uses CUDA is broken, but has a remedy for each fault */
    bool beyond_help; /* no library would fix it */
    bool damaged;     /* its files are not as installed, so nothing else that they show counts */
    bool moot;        /* it has overwritten another, and is to be removed */

    enum severity severity; /* the worst of its findings; SEVERITY_NONE without any */
    const char *message;    /* the first of those, in brief */
    struct vec causes;      /* the names that those of that severity are about */
    size_t missing;         /* how many of those are libraries that are not there */
};

/* cudashim(1) has the word for each. */
enum cause_kind {
    CAUSE_MISSING,
    CAUSE_UNLOADABLE,
    CAUSE_SYMBOLS,
    CAUSE_MIN_VERSION,
    CAUSE_LIMIT,
    CAUSE_STUB,
    CAUSE_DRIVER,
    CAUSE_GPU,
    CAUSE_SHADOWED,
    CAUSE_SIBLINGS,
    CAUSE_CONFLICT,
    CAUSE_FRAMEWORK,
    CAUSE_ALIAS,
    CAUSE_OVERWRITTEN,
    CAUSE_LINKER,
    CAUSE_REMAP,
};

struct cause {
    enum cause_kind kind;
    const char *name;
    const char *path; /* the copy concerned, or NULL */
    const char *text;
    const char *brief; /* for a package's line; NULL if `text` will do */
    const char *key;   /* the same for the same cause; NULL if `text` is */
    bool substitute;   /* it is a remap to another major */
};

/* How a file comes to need the library: itself first, the direct needer last. */
struct chain {
    struct vec paths;
    bool later; /* opened by name, not linked */
};

/* What is absent, for the question whether a package can do without it. */
enum absent {
    ABSENT_NOTHING, /* the observation is of another kind */
    ABSENT_OTHER,   /* no CUDA library */
    ABSENT_DRIVER,  /* the whole driver, which is no fault of a package's */
    ABSENT_DRIVER_PART,
    ABSENT_ADDON,
    ABSENT_CORE,
};

struct observation {
    struct cause cause;
    enum severity severity; /* if the unit matters */
    struct chain chain;
    struct vec remedies; /* struct remedy */
    enum absent absent;
    bool direct;      /* the unit's own file needs it */
    bool beyond_help; /* see struct group */
    bool withheld;    /* it is a video library that the container was not given */
};

/* What is known of a unit before the rest of its package has been seen. */
enum role {
    ROLE_REQUIRED, /* named by the user, a framework's own, or a library that is surely opened */
    ROLE_PYTHON_MODULE, /* an extension module of this interpreter */
    ROLE_LIBRARY,
    ROLE_PROGRAM,
    ROLE_FALLBACK, /* a library that may be opened: needed only if no other CUDA works unaided */
    ROLE_OPTIONAL,
};

enum relevance {
    RELEVANCE_REQUIRED,
    RELEVANCE_UNKNOWN, /* what is broken in it is a warning */
    RELEVANCE_OPTIONAL,
};

/* How a unit compares with others that may be alternatives to it. */
struct build {
    const char *family;          /* the same for those, which differ only in numbers; or NULL */
    uint64_t libraries, sonames; /* hashes of what it links, without the numbers and with them */
    bool named_by_version;       /* as in libops_cuda128.so, ops-1.2.so or 12/ops.so */
};

/* A file, or a library that one opens by name. */
struct unit {
    const char *path;
    struct group *group;
    const struct unit *parent; /* of one that is opened: the unit that brought its opener in */
    struct build build;
    enum role role;
    enum outcome outcome;
    unsigned cuda_major;
    bool opened, uses_cuda;
    struct vec observations;
    enum relevance relevance; /* set by findings_conclude */
};

/* An alias on disk that is in use. */
struct used_alias {
    const char *name, *path, *target;
};

struct finding {
    struct cause cause;
    enum severity severity;
    struct vec chains;
    bool outside_packages; /* it concerns something that has no package's line */
};

/* Zero-initialise, and set `cli`. */
struct findings {
    struct cli *cli;
    struct vec groups, units;
    struct vec aliases;      /* struct used_alias */
    const char *interpreter; /* the Python that would import the first module, or NULL */

    /* Set by findings_conclude. */
    struct vec list; /* struct finding */
    struct vec remedies;
    size_t counts[SEVERITY_NONE];

    /* Private. */
    struct map by_group, texts, remedy_copies, shadows, copies_used;
    const struct unit *last_file;
    struct map code_seen, code_by_owner;
    struct vec device_code;
};

/* A lasting copy of `text`, which may be NULL. Thousands of modules can share a few texts. */
const char *findings_keep(struct findings *findings, const char *text);

/* The group of a package, or else of the file at `path`. */
struct group *findings_group(struct findings *findings, struct package *package, const char *path);

/* A new unit. */
struct unit *findings_unit(struct findings *findings, struct group *group, const char *path);

/* Adds a copy of the cause to the unit; `subject` and `edge`, which may be NULL, give its chain. */
struct observation *findings_observe(struct findings *findings, struct unit *unit,
                                     enum severity severity, struct cause cause,
                                     const struct subject *subject, const struct edge *edge);

/* Adds copies of a list of struct remedy to an observation. */
void findings_advise(struct findings *findings, struct observation *observation,
                     const struct vec *remedies);

/* Decides which units matter, and makes the findings, the remedies and each group's verdict. */
void findings_conclude(struct findings *findings);

/* audit.c: What is wrong although it loads, and that no plan notices. */

/* Looks at the copies that a subject gets, and at how it fits its framework. */
void audit_subject(struct findings *findings, struct unit *unit, const struct subject *subject);

/* Notes it if the driver or the GPUs are too old for a copy. Returns what the judge says of it. */
enum flaw_kind audit_copy(struct findings *findings, struct unit *unit,
                          const struct subject *subject, const struct edge *edge,
                          struct object *copy);

/* Notes a plan's problem with a framework as a finding about the two packages. */
void audit_framework_mismatch(struct findings *findings, struct unit *unit,
                              const struct subject *subject, const struct problem *problem,
                              const char *text);

/* observe.c: From plans to observations. */

/* A scan_visitor, for a struct findings. */
void observe_subject(void *findings, const struct subject *subject);

/* Adds a plan's errors, warnings and remaps. `subject` may be NULL. */
void observe_plan(struct findings *findings, struct unit *unit, const struct subject *subject,
                  const struct plan *plan);

/* relevance.c: Tells a broken package from an optional part of a working one. */

/* Fills the unit's `build`. */
void relevance_describe_build(struct findings *findings, struct unit *unit,
                              const struct object *file);

/* Sets the `relevance` of each struct unit, and what their groups know of themselves. */
void relevance_decide(struct arena *arena, const struct vec *units);

/* Whether there is a remedy for each thing that is broken in the unit. */
bool relevance_is_fixable(const struct unit *unit);

/* The severity to report an observation with. */
enum severity relevance_of(const struct unit *unit, const struct observation *observation);

/*
 * surroundings.c: What is wrong with the machine or the environment, whichever program runs there.
 */

/* The driver that any program would get, and whether the linker and ldconfig know it. */
void surroundings_driver(struct findings *findings);

/* An enabled environment whose copy of the shim is older than this command. */
void surroundings_shim(struct findings *findings);

/* A kernel module without the driver's libraries, where something that was scanned needs them. */
void surroundings_container(struct findings *findings);

/* damage.c: Packages in `site` that are overwritten, incomplete, or built for the CPU alone. */
void damage_examine(struct findings *findings, const char *site);

/* devices.c: Whether the device code of packages and programs can run here. */

/* Notes the device code of the files that a subject brings in, and judges a static CUDA runtime. */
void devices_observe(struct findings *findings, struct unit *unit, const struct subject *subject);

/* Judges each package by all of its device code. */
void devices_conclude(struct findings *findings);

/* hardware.c: The driver and the GPUs to judge by. */

/*
 * Takes --driver and --gpu, or asks nvidia-smi if files show no GPU. False after saying what is
 * wrong.
 */
bool hardware_settle(struct cli *cli);

/* Each kind of GPU, as "sm_86" or "unknown". */
struct vec hardware_gpu_names(struct cli *cli);

/* examination.c: One whole run of `check`, which `fix` repeats. */

struct examination {
    struct files files;
    struct findings findings;
    size_t file_count;
    const char *driver; /* its version, or NULL */
    const char *python; /* "Python 3.12 in PREFIX", if an environment was examined; or NULL */
    bool rule_errors;
    bool without_cuda; /* a whole environment was examined, and nothing in it uses CUDA */
};

/* Examines the command's arguments, or else its environment. NULL after saying what is wrong. */
struct examination *examination_run(struct cli *cli);

/* The worst severity, leaving out what is optional. */
enum severity examination_worst(const struct examination *examination);

/* What `check` exits with. */
int examination_exit_status(struct cli *cli, const struct examination *examination);

/* The word for a severity. */
const char *examination_word(enum severity severity);

/* print.c: An examination, for people and for programs. */

/* Prints the report. */
void print_text(struct cli *cli, const struct examination *examination);

/* Prints lines for a shell under their heading, if there are any. */
void print_commands(struct cli *cli, const struct vec *lines);

/* The same as the object that cudashim(1) describes. */
json_t *print_json(struct cli *cli, const struct examination *examination);
