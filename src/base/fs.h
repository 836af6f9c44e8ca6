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
/* For files that people edit. A NUL follows the data, which is empty if longer than `limit`. */
bool fs_read(struct arena *arena, const char *path, size_t limit, struct fs_file *file);
/* The first 4 KiB as a string: for kernel attributes and other files that cannot be mapped. */
char *fs_head(struct arena *arena, const char *path);
/* A symbolic link's target. */
char *fs_readlink(struct arena *arena, const char *path);

/* A file that is read in parts: one that fs_open has opened, or bytes in memory. */
struct fs_source {
    struct arena *arena;
    const char *path;
    const char *data; /* NULL for an open file; otherwise 8-byte aligned */
    size_t size;      /* 0 unless the file is regular */
};

/* Opens `path`, which must outlive the source. An arena has one file open at a time. */
bool fs_open(struct arena *arena, const char *path, struct stat *status, struct fs_source *source);
void fs_close(struct arena *arena);

/* Whether a range lies within the source. */
static inline bool fs_spans(const struct fs_source *source, uint64_t offset, uint64_t size)
{
    return offset <= source->size && size <= source->size - offset;
}

/* Copies a range that lies within the source. What the file has lost meanwhile reads as zeros. */
void fs_copy(const struct fs_source *source, size_t offset, size_t size, char *buffer);

/* Returns such a range, aligned like `offset`. A large one is mapped, not read. */
const char *fs_view(const struct fs_source *source, size_t offset, size_t size);

static inline bool fs_earlier(struct timespec a, struct timespec b)
{
    return a.tv_sec < b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec < b.tv_nsec);
}

/*
 * The file that execvp would run for `command`: that itself if it has a slash, else a path in
 * `buffer`, or NULL. The buffer takes fs_which_size bytes. Safe in the child of vfork.
 */
const char *fs_which(const char *command, char *buffer);
size_t fs_which_size(const char *command);

/* A string that is the same for the same file. */
const char *fs_identity(struct arena *arena, const struct stat *status);

/* Whether two paths are spelt alike, or lead to one file. */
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
struct vec fs_entries(struct arena *arena, const char *dir);
/* The same, read only once. */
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
