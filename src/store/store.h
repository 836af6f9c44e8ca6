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

/* What root writes is for every user of the machine, so this makes root ignore its umask. */
void entry_share_if_root(void);

/*
 * Creates `dir`, and waits until no other run, on any host, holds it. Returns false after saying
 * why it cannot. One directory is held at a time, until the next function is called or the command
 * ends.
 */
bool entry_lock_dir(struct cli *cli, const char *dir);
void entry_unlock_dir(void);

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

/* pth.c: The .pth file by which every Python of an environment has the shim, and that shim. */

struct pth {
    const char *path;
    const char *shim;
    const char *version; /* of the cudashim that wrote it; NULL for format 1, which does not say */
};

/* Each struct pth that the process's interpreter reads. */
struct vec pth_existing(struct cli *cli, const struct process *process);

/* Whether one of those gives it a shim that knows the environment's store. */
bool pth_is_enabled(struct cli *cli, const struct process *process);

/*
 * The site in which the file and the environment's store belong for that interpreter; NULL if it is
 * no Python. And whether this user can write there.
 */
const char *pth_site(struct cli *cli, const struct process *process);
bool pth_may_write(struct cli *cli, const char *site);

/* The path of the file in a site. */
const char *pth_path(struct cli *cli, const char *site);

/* Writes the file and the copy of the shim, or removes them. False after saying why it cannot. */
bool pth_write(struct cli *cli, const char *site);
bool pth_remove(struct cli *cli, const struct pth *pth);

/* A wheel that `fix` wants. */
struct wheel {
    const char *requirement;
    struct vec hashes;  /* "sha256:...", of which it must have one; may be empty */
    const char *soname; /* that it is wanted for; if NULL, set to one that it holds */
    bool optional;      /* something else serves without it */

    /* Set by wheels_install. */
    enum wheel_status {
        WHEEL_PLANNED,
        WHEEL_INSTALLED,
        WHEEL_FAILED,
        WHEEL_INTERRUPTED,
    } status;
    const char *dir;
};

/*
 * pip.c: Running the environment's own installer, so that its mirrors, proxies and indexes apply.
 */

/*
 * Installs the wheel, without its dependencies, into `target`, and keeps the installer's own files
 * in `scratch`. Sets the status, and after a failure says why. Returns the wheel's hash if the
 * installer gives it, or NULL.
 */
const char *pip_install(struct cli *cli, struct wheel *wheel, const char *target,
                        const char *scratch);

/*
 * wheels.c: The stores of `fix`. STORE/wheels has one directory for each wheel, as pip's --target
 * fills it, so that no two can overwrite each other. Each appears whole, by a rename, and holds a
 * file .cudashim whose first line is "cudashim wheel 1". A directory without that file is the
 * user's own.
 */

struct store {
    const char *searched; /* the environment's store, or a shared one; NULL if there is none */
    const char *files;    /* the same, or the one of --store, to whose wheels that has links */
    bool shared;
    struct vec judged; /* the wheels (by name) that were there when they were found not to do */
};

struct stored_wheel {
    const char *dir;
    const char *name, *version; /* NULL if its metadata is gone */
    const char *hash;           /* may be NULL */
};

/* The struct stored_wheel that `fix` has put into a store. */
struct vec wheels_list(struct cli *cli, const char *store);

/* The soname of one of its libraries that this processor can load, or NULL. */
const char *wheels_soname(struct cli *cli, const struct stored_wheel *wheel);

/* Whether it is a release that the requirement allows. */
bool wheels_match(struct cli *cli, const struct stored_wheel *wheel, const char *requirement);

/*
 * Installs the wheel, unless the store has one that will do. In an environment's store it replaces
 * other releases of the same library. After a failure, says why.
 */
void wheels_install(struct cli *cli, const struct store *store, struct wheel *wheel);

/* Removes a list of struct stored_wheel, which lie in `from`. False after saying why it cannot. */
bool wheels_remove(struct cli *cli, const struct store *store, const char *from,
                   const struct vec *wheels);

/* lockfile.c: The file of `fix --lock`, in pip's format for requirements. */

/* Appends a struct wheel for each line. Returns false after saying what is wrong. */
bool lockfile_read(struct cli *cli, const char *path, struct vec *wheels);

/* Writes a list of struct wheel. Returns false after saying why it cannot. */
bool lockfile_write(struct cli *cli, const char *path, const struct vec *wheels);
