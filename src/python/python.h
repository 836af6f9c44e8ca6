/* Python and conda environments, and the packages that are installed in them. */
#pragma once

#include "loader/machine.h"

/*
 * specifiers.c: Conditions on a version, with commas between them, such as ">=12.1,<13,!=12.2.*".
 * They hold only operators and numbers, so they are safe to give to an installer.
 */

/*
 * Reads what follows a package's name. Spells out "~=", and leaves out what has more than numbers.
 */
const char *specifiers_read(struct arena *arena, const char *text);

/* Whether a version meets them all. */
bool specifiers_admit(struct arena *arena, const char *specifiers, const char *version);

/* The conditions of both, or NULL if no version can meet them. */
const char *specifiers_combine(struct arena *arena, const char *a, const char *b);

/* The version after "==", perhaps ending in ".*"; or NULL. */
const char *specifiers_pin(struct arena *arena, const char *specifiers);

/*
 * markers.c: Whether a requirement's marker holds for this machine and a version of Python, with no
 * extra or with any. What is unknown holds, as does any test of `python` if that is NULL.
 */
bool markers_hold(struct arena *arena, const char *text, const char *python, bool with_extras);

/*
 * metadata.c: The files in which installers describe a package. Any bytes at all are safe to pass.
 */

struct requirement {
    const char *name; /* normalised */
    const char *specifiers;
    bool optional; /* only with an extra */
};

struct owned_file {
    const char *path;              /* below site-packages or the conda prefix */
    long long size;                /* as installed, or -1 */
    const char *hash;              /* as installed, or "" */
    struct package *earlier_owner; /* packages.c's */
};

/* A package's name in lower case with "-" for each run of "-_."; NULL if it is not a valid one. */
const char *metadata_name(struct arena *arena, const char *text, size_t length);

/*
 * Each of these reads `text`, which a NUL follows, and appends to the lists. It returns what is
 * wrong with the file, or NULL; what was readable is appended all the same. Of a package's files,
 * only libraries, programs and each __init__.py are listed.
 */
const char *metadata_read_requirements(struct arena *arena, const char *text, size_t size,
                                       const char *python, struct vec *requirements); /* METADATA */
const char *metadata_read_record(struct arena *arena, const char *text, size_t size,
                                 struct vec *files); /* RECORD */
const char *metadata_read_conda(struct arena *arena, const char *text, size_t size,
                                struct vec *requirements, struct vec *files);

/*
 * packages.c: The packages that pip, uv or conda have installed. Nothing is read before it is asked
 * for.
 */

struct package {
    const char *name;    /* normalised */
    const char *version; /* as the installer spelt it */
    const char *build;   /* conda's build string; NULL for a wheel */
    const char *root;    /* site-packages, or the conda prefix */
    const char *info;    /* its .dist-info directory, or its file in conda-meta */
    const char *damage;  /* what is wrong with the metadata that has been read so far, or NULL */
    bool lacks_metadata; /* that is because a file is absent */
    const char *project; /* the directory of an editable one, once editable_read has run; or NULL */

    /* Private. */
    struct vec requirements, files;
    bool has_requirements, has_files;
};

struct packages {
    struct fs fs;

    /* Private. */
    struct map roots;
    struct vec editable;
    char *buffer;
    size_t buffer_size;
};

/* Starts with nothing read. */
#define packages_new(in_arena) arena_make(in_arena, struct packages, .fs.arena = (in_arena))

/* The packages (struct package) in a site-packages directory or a conda prefix. */
const struct vec *packages_in(struct packages *packages, const char *root);

/* The one of those with a normalised `name`, or NULL. */
struct package *packages_named(struct packages *packages, const char *root, const char *name);

/* Reads the files of every package in `root`, which makes many calls of packages_owner quick. */
void packages_read_all(struct packages *packages, const char *root);

/* The package that installed the file at an absolute `path`, or its directory; NULL if none did. */
struct package *packages_owner(struct packages *packages, const char *path);

/* A package's struct requirement, and its struct owned_file. */
const struct vec *packages_requirements(struct packages *packages, struct package *package);
const struct vec *packages_files(struct packages *packages, struct package *package);

/* Whether the package requires the one of that name, and not only with an extra. */
bool packages_requires(struct packages *packages, struct package *package, const char *name);

/* A package beside it that so requires it, or NULL. */
struct package *packages_user_of(struct packages *packages, const struct package *package);

/* Another package that lists one of this one's files too, or NULL. */
struct package *packages_other_owner(struct packages *packages, const struct package *package,
                                     const struct owned_file *file);

/* The package's record of the file at an absolute `path`, or NULL. */
const struct owned_file *packages_file(struct packages *packages, struct package *package,
                                       const char *path);

/* editable.c: Packages that are imported from their projects' directories. */

/*
 * Finds those of a site, so that packages_owner knows their files. Returns the directories that
 * they import from by other means than a path in a .pth file.
 */
struct vec editable_read(struct packages *packages, const char *site);

/* The one of those found so far whose project holds `path`, or NULL. */
struct package *editable_owner(struct packages *packages, const char *path);

/* environment.c: The Python and conda environments that a program runs from, and the stores. */

struct python {
    const char *interpreter; /* NULL if the program is not one */
    const char *prefix;
    const char *settings; /* the text of pyvenv.cfg, or NULL outside a virtual environment */
    const char *name;     /* with its version, such as "python3.12"; or NULL */
    const char *base;     /* the prefix of the installation that it belongs to */
};

/* A directory from which an interpreter imports. */
struct site {
    const char *path;
    bool trusted; /* the user named it, or the program runs from it */
};

/* The interpreter that goes by these paths; see process.programs. */
struct python environment_python(struct machine *machine, const struct vec *programs);

/*
 * The value of a key of its pyvenv.cfg, or NULL. The key "uv" shows that uv made the environment.
 */
const char *environment_setting(struct arena *arena, const struct python *python, const char *key);

/* The prefix of the user's own packages, or NULL if Python would read none. */
const char *environment_user_base(struct arena *arena);

/* The version of Python that a site belongs to, such as "3.12"; or NULL. */
const char *environment_version_of(struct arena *arena, const char *site);

/* Its struct site, in its own order, from PYTHONPATH on. Some may not exist. */
struct vec environment_sites(struct machine *machine, const struct python *python);

/*
 * Every struct site of the process: its sys.path if that is known, else those and their .pth
 * layers.
 */
struct vec environment_path(struct machine *machine, const struct process *process);

/* Appends the directories below `prefix` that may hold packages for that `python` (NULL: any). */
void environment_site_dirs(struct machine *machine, const char *prefix, const char *python,
                           bool virtual, struct vec *dirs);

/* The site-packages or dist-packages directory that holds `path`, outside its store; or NULL. */
const char *environment_site_of(struct arena *arena, const char *path);

/* The prefix of the program or library at `path`: what precedes bin/, lib/ or targets/. */
const char *environment_prefix_of(struct arena *arena, const char *path);

/* The conda environments of the file at `path` (may be NULL), the program and the shell. */
struct vec environment_condas(struct machine *machine, const struct process *process,
                              const char *path);

/* The value of a variable that names a directory, or NULL if it is unset or relative. */
const char *environment_dir(const char *variable);

/* The root of the toolkit that a variable such as CUDA_HOME selects, or NULL. */
const char *environment_toolkit(void);

/* Below a site: the environment's own store, which also holds its copy of the shim. */
#define ENVIRONMENT_STORE "_cudashim"

/* Below a store: the directory that has one directory for each wheel. */
#define STORE_WHEELS "wheels"

/* The shared store below the home directory, or NULL if there is no home. */
const char *environment_home_store(struct machine *machine);

/* That one or root's: the one that this user installs into. */
const char *environment_store(struct machine *machine);
