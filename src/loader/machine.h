/* The files of this machine as far as they have been read, and a process that runs on it. */
#pragma once

#include "base/text.h"
#include "config/config.h"
#include "config/tables.h"
#include "elf/elf.h"

/*
 * machine.c: What has been read of this machine's files. Nothing is read before it is asked for, or
 * twice. The shim uses a new one for each request, so what was absent is looked for again.
 */

struct packages;

/* A file under one of its paths, or an object that the process has loaded. */
struct object {
    const char *path;
    /* One per file, whatever the path. It has no contents unless `status` is ELF_OK. */
    struct elf *elf;
    enum elf_status status;
    const char *identity; /* the same for the same file; NULL for what the shim sees loaded */
    bool hard_linked;     /* the file has other directory entries */
    bool loaded;
    bool rescued; /* a CUDA library that came in with a rescue */

    /* Worked out when first asked for. */
    const struct libname *name;
    const struct vec *imports, *own_dirs;
    const struct mentions *mentions;
    const char *version;
    bool has_old_enough_kernels; /* kernels.c's */
};

struct machine {
    struct arena *arena;
    struct fs fs;
    struct packages *packages;   /* may outlive the machine */
    const char *assumed_driver;  /* the version to take the driver for, or NULL */
    const char *reported_driver; /* by nvidia-smi, for where no file tells; or NULL */
    bool every_gpu_matters;      /* `gpus` are those of a fleet, of which each must be served */
    uint64_t runnable;           /* CUDA majors that the driver and every GPU are known to run */

    /* Read when first asked for. */
    struct map objects, files, existing, variants, names;
    const struct config *config;
    const struct ldcache *ldcache;
    struct timespec ldcache_time;
    const struct vec *unindexed, *gpus;
    const char *kernel_driver;
    char *window; /* mentions.c's */
};

/* Starts with nothing read. Must be called within a job of `arena`. */
void machine_init(struct machine *machine, struct arena *arena, struct packages *packages);

/* The user's settings and rules. */
const struct config *machine_config(struct machine *machine);

/* Whether anything is at `path`. */
bool machine_has(struct machine *machine, const char *path);

/* The file at `path`, whatever it holds, or NULL if there is none. */
struct object *machine_object(struct machine *machine, const char *path);

/* The same, but NULL too unless it is an executable or shared object for this processor. */
struct object *machine_valid_object(struct machine *machine, const char *path);

/* Makes machine_object find nothing at `path`. */
void machine_hide(struct machine *machine, const char *path);

/* Whether its DT_SONAME is `name`. */
bool object_has_soname(const struct object *object, const char *name);

/* Its struct elf_symbol imports. */
const struct vec *object_imports(struct machine *machine, struct object *object);

/* Its path, or for an alias its target's, as it is best shown. */
const char *object_real_path(struct object *object);

/* Its DT_SONAME, or else its file's name. */
const char *object_soname(const struct object *object);

/* A process in which something is to be loaded. The shim sees its own; the command imagines one. */

struct process {
    /* Absolute paths of the executable: as it was invoked, if that differs, then as it is. */
    struct vec programs;
    struct object *executable; /* may be NULL */

    /* Where glibc looks for a name, apart from what the object that needs it adds. */
    struct vec program_dirs;  /* the executable's RPATH */
    struct vec variable_dirs; /* LD_LIBRARY_PATH */
    struct vec system_dirs;   /* after the cache */
    /* Directories that hold libraries for now, but that glibc will not search when it matters. */
    struct vec passing_dirs;

    bool executable_stack;

    struct vec loaded; /* struct object */
    /* Whether `loaded` is all there is, so that an import which nothing defines is an error. */
    bool fully_known;
    /* The address to which the global scope binds a symbol, or NULL. If unset, all is global. */
    const void *(*find_global)(const char *name, const char *version);

    /* The interpreter's sys.path if it could be asked; otherwise empty, and files tell. */
    struct vec python_path;
    /* struct map: by name, the paths of libraries that it loads itself if glibc finds none. */
    struct vec assumed;
    /* Paths of files, other than `loaded`, whose symbols it may have made global; or NULL. */
    const struct vec *neighbours;
};
