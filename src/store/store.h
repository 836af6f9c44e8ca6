/* Everything that the command writes to disk. */
#pragma once

#include "cli/cli.h"

/* entry.c: A file that makes glibc, or the linker, find a library under a name. */

struct entry {
    const char *name;      /* relative to the directory */
    const char *target;    /* the library's path */
    struct elf_span bytes; /* empty for a symbolic link */
};

/* The entry that carries out one remap of `plan`. */
struct entry *entry_for_remap(struct cli *cli, const struct plan *plan, const struct remap *remap);

/* A symbolic link. It keeps the two strings. */
struct entry *entry_link(struct cli *cli, const char *name, const char *target);

/* A hash of its contents; and of what lies at `path`, which is 0 if nothing does. */
uint64_t entry_hash(const struct entry *entry);
uint64_t entry_hash_at(struct cli *cli, const char *path);

/* Creates `dir` and those above it. Returns 0 or an errno value, as do the next two. */
int entry_make_dirs(struct cli *cli, const char *dir, mode_t mode);

/* Makes the entry appear below `dir` whole, or not at all. EEXIST if it is there and may not go. */
int entry_write(struct cli *cli, const char *dir, const struct entry *entry, bool replace);
int entry_write_text(struct cli *cli, const char *dir, const char *name, const char *text);

/*
 * Creates `dir`, and waits until no other run holds it. Returns a descriptor that holds the lock,
 * or -1 after saying why it cannot.
 */
int entry_lock_dir(struct cli *cli, const char *dir);

/* cache.c: The user's private directories of entries, for `run`. */

/*
 * Returns a directory that holds the entries. It is named after its contents, and changed only to
 * repair damage, so any number of processes, on any number of hosts, may ask at once.
 */
const char *cache_dir(struct cli *cli, const struct vec *entries);

/*
 * manifest.c: DIR/.cudashim-links: what `link` has made in DIR. After the line "cudashim links 1",
 * each line has an entry's hash in 16 hexadecimal digits, a space and its name. A file is link's
 * own only while it has a hash that is recorded for its name.
 */

struct manifest {
    const char *dir;
    struct vec lines;
};

/* Reads the manifest of `dir`, which need not exist. False after saying what is wrong. */
bool manifest_read(struct cli *cli, struct manifest *manifest, const char *dir);

/* The names of the files that are link's own. */
struct vec manifest_owned(struct cli *cli, const struct manifest *manifest);

/* Records an entry that is about to be written. */
void manifest_add(struct cli *cli, struct manifest *manifest, const struct entry *entry);

/* Forgets the files that are not there as recorded. */
void manifest_prune(struct cli *cli, struct manifest *manifest);

/* Writes it, or removes it if it is empty. Returns 0 or an errno value. */
int manifest_save(struct cli *cli, const struct manifest *manifest);

/* pth.c: The .pth file by which every Python of an environment has the shim. */

/* Whether the process's interpreter reads such a file, and the shim that it names is there. */
bool pth_is_enabled(struct cli *cli, const struct process *process);

/* Where the file belongs for the command's Python environment; NULL if there is none. */
const char *pth_path(struct cli *cli);

/* Writes the file. Returns false after saying why it cannot. */
bool pth_write(struct cli *cli, const char *path);

/* The paths of such files that the command's Python environment reads. */
struct vec pth_existing(struct cli *cli, const struct process *process);

/*
 * pip.c: Running the environment's own installer, so that its mirrors, proxies and offline indexes
 * apply.
 */

/* The words that start pip or uv for the command's environment; none if there is neither. */
struct vec pip_find(struct cli *cli);

enum pip_result {
    PIP_INSTALLED,
    PIP_FAILED,
    PIP_INTERRUPTED,
};

/*
 * Installs one wheel, without its dependencies, into `target`. The installer keeps its own files in
 * `scratch`, and shows its progress on standard error.
 */
enum pip_result pip_install(struct cli *cli, const struct vec *installer, const char *requirement,
                            const char *target, const char *scratch);

/*
 * wheels.c: The store of `fix`. STORE/wheels has one directory for each wheel, as pip's --target
 * fills it, so that no two can overwrite each other. Each appears whole, by a rename, and holds a
 * file .cudashim whose first line is "cudashim wheel 1". A directory without that file is the
 * user's own.
 */

/* A directory's name for a requirement: "nvidia-cudnn-cu12<9" gives "nvidia-cudnn-cu12-lt-9". */
const char *wheels_dir_name(struct arena *arena, const char *requirement);

/* The directory that a requirement gets in a store. */
const char *wheels_dir(struct cli *cli, const char *store, const char *requirement);

/*
 * Installs the wheel that is to hold `soname`, unless another run just has. In a store that is not
 * searched, it also gets a link in the one that is. After a failure, says why.
 */
enum pip_result wheels_install(struct cli *cli, const char *store, const struct vec *installer,
                               const char *requirement, const char *soname);

/* The paths of what `fix` has put into a store. */
struct vec wheels_list(struct cli *cli, const char *store);

/* Removes those, and what interrupted runs have left. Returns false after saying why it cannot. */
bool wheels_remove(struct cli *cli, const char *store);
