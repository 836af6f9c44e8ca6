/*
 * Reading the file system. A path that is missing, forbidden or malformed is simply absent. Any
 * other failure (descriptors, memory, I/O) ends the job through arena_fail, because "not there"
 * must never be concluded from "could not look".
 */
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include "base/vec.h"

/* Each directory is read once in the life of this object. */
struct fs {
    struct arena *arena;
    struct map listings;
};

struct fs_file {
    struct stat stat;
    const char *data; /* never NULL; empty unless the file is regular */
    size_t size;
};

/* These return false or NULL, with errno set, if `path` is absent. None blocks on a FIFO. */
bool fs_stat(struct arena *arena, const char *path, struct stat *stat);
bool fs_exists(struct arena *arena, const char *path);
/* For files that glibc maps as well. One that is cut short while mapped would raise SIGBUS. */
bool fs_map(struct arena *arena, const char *path, struct fs_file *file);
/* For files that people edit. Into the arena's latest allocation; empty if longer than `limit`. */
bool fs_read(struct arena *arena, const char *path, size_t limit, struct fs_file *file);
/* The first 4 KiB as a string: for kernel attributes and other files that cannot be mapped. */
char *fs_head(struct arena *arena, const char *path);
char *fs_readlink(struct arena *arena, const char *path);

/* fs_map in two steps, for a caller that may know the file: open, then map or close. */
bool fs_open(struct arena *arena, const char *path, struct stat *status);
struct fs_file fs_map_open(struct arena *arena, const char *path, const struct stat *status);
void fs_close(struct arena *arena);

/* A string that is the same for the same file. */
const char *fs_identity(struct arena *arena, const struct stat *status);

bool fs_same(struct arena *arena, const char *a, const char *b);

/* Follows `path` while its last component is a symbolic link. */
const char *fs_follow(struct arena *arena, const char *path);

/* Prefixes a relative path with the working directory, if there is one. */
const char *fs_absolute(struct arena *arena, const char *path);

/* The path without "." and "..", if it still leads to the same file. */
const char *fs_tidy(struct arena *arena, const char *path);

/* Whether every user could replace `path`: it, its directory or one above is open to all. */
bool fs_open_to_all(struct arena *arena, const char *path);

/* A directory's entries (struct dirent64) in no order, without names that begin with a dot. */
const struct vec *fs_list(struct fs *fs, const char *dir);

/*
 * Appends to `paths`, sorted, what `pattern` matches below the literal directory `root`. Components
 * after the last wildcard are not checked to exist.
 */
void fs_glob(struct fs *fs, const char *root, const char *pattern, struct vec *paths);

/*
 * Writes all of `data`; returns 0 or an errno value. A closed pipe or a file size limit raises no
 * signal in the process.
 */
int fs_write(int fd, const void *data, size_t size);
