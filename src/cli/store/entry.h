/* A file that makes glibc, or the linker, find a library under a name. */
#pragma once

#include "cli/cli.h"
#include "plan/closure.h"

struct entry {
    const char *name;      /* relative to the directory */
    const char *target;    /* the library's path */
    struct elf_span bytes; /* empty for a symbolic link */
};

/* The entry that carries out one step of `plan`. */
struct entry *entry_for_step(struct cli *cli, const struct plan *plan, const struct step *step);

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
