/*
 * What has been read of this machine's files. Nothing is read before it is asked for, or twice. The
 * shim uses a new one for each request, so what was absent is looked for again.
 */
#pragma once

#include "base/fs.h"
#include "config/catalog.h"
#include "config/config.h"
#include "elf/elf.h"

/* A file under one of its paths, or an object that the process has loaded. */
struct object {
    const char *path;
    struct elf
        *elf; /* one per file, whatever the path; has no contents unless `status` is ELF_OK */
    enum elf_status status;
    bool loaded;

    /* Worked out when first asked for. */
    const struct libname *name;
    const struct vec *imports, *own_dirs;
    const char *version;
};

struct machine {
    struct arena *arena;
    struct fs fs;
    struct catalog catalog;

    /* Read when first asked for. */
    struct map objects, files, existing, variants, places;
    const struct config *config;
    const struct elf_span *ldcache;
    struct timespec ldcache_time;
    struct vec *unindexed;
    const char *kernel_driver;
    uint64_t
        runnable; /* a bit for each CUDA generation to which the driver has raised no objection */
};

void machine_init(struct machine *machine, struct arena *arena);

const struct config *machine_config(struct machine *machine);

/* A list of conf/places.ini, with {arch} filled in. */
const struct vec *machine_places(struct machine *machine, const char *name);

/* Whether anything is at `path`. */
bool machine_has(struct machine *machine, const char *path);

/* The file at `path`, whatever it holds, or NULL if there is none. */
struct object *machine_object(struct machine *machine, const char *path);

/* Makes machine_object find nothing at `path`. */
void machine_hide(struct machine *machine, const char *path);

/* What it calls itself: its soname, or for want of one its file's name. */
const struct libname *object_name(struct machine *machine, struct object *object);

/* Its struct elf_symbol imports. */
const struct vec *object_imports(struct machine *machine, struct object *object);

/* Its path, or for an alias its target's, as it is best shown. */
const char *object_real_path(struct object *object);
