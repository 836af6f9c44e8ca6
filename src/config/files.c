/* Which rule files are read, and in what order. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "config/config.h"

struct drop_in {
    const char *path;
    bool personal; /* to be read only if this user owns it */
};

/* Files of the directories seen so far, by name: a later directory's replaces an earlier one's. */
struct drop_ins {
    struct vec names;
    struct map by_name;
};

static void complain(struct arena *arena, struct config *config, const char *path, const char *why)
{
    vec_push(arena, &config->errors, text_format(arena, "%s: %s; ignored", path, why));
}

static void read_file(struct arena *arena, struct config *config, const char *path, bool personal)
{
    struct fs_file file;

    if (!fs_read(arena, path, CONFIG_MAX_FILE_SIZE, &file))
        complain(arena, config, path, strerror(errno));
    else if (S_ISCHR(file.stat.st_mode))
        return; /* A link to /dev/null masks a file of the same name. */
    else if (!S_ISREG(file.stat.st_mode))
        complain(arena, config, path, "not a regular file");
    else if (personal && file.stat.st_uid != geteuid())
        complain(arena, config, path, "owned by another user");
    else if (file.stat.st_size > CONFIG_MAX_FILE_SIZE)
        complain(arena, config, path, "larger than the limit of 1 MiB");
    else if (memchr(file.data, '\0', file.size))
        complain(arena, config, path, "not UTF-8 text (was it saved as UTF-16?)");
    else
        config_parse(arena, config, path, file.data, file.size);
}

static void add_directory(struct fs *fs, struct drop_ins *found, const char *dir, bool personal)
{
    struct arena *arena = fs->arena;
    const struct vec *entries = fs_list(fs, dir);
    struct stat status;

    if (personal && entries->n && !(fs_stat(arena, dir, &status) && status.st_uid == geteuid()))
        return;
    vec_each(const struct dirent64, entry, entries) {
        const char *lower = text_lower(arena, entry->d_name);

        if (!text_ends(lower, ".conf") && !text_ends(lower, ".ini"))
            continue;

        struct drop_in *file = arena_new(arena, struct drop_in);
        void **slot = map_slot(arena, &found->by_name, entry->d_name);

        *file = (struct drop_in){path_join(arena, dir, entry->d_name), personal};
        if (!*slot)
            vec_push(arena, &found->names, entry->d_name);
        *slot = file;
    }
}

static void read_drop_ins(struct arena *arena, struct config *config, struct drop_ins *found)
{
    vec_sort(&found->names);
    vec_each(const char, name, &found->names) {
        const struct drop_in *file = map_get(&found->by_name, name);

        read_file(arena, config, file->path, file->personal);
    }
    *found = (struct drop_ins){0};
}

/* Directories that follow each other merge as drop-ins; a file is read where it stands. */
static void add_listed(struct fs *fs, struct config *config, struct drop_ins *found,
                       const char *list)
{
    struct vec paths = text_split(fs->arena, list, ":");
    struct stat status;

    vec_each(const char, path, &paths) {
        if (fs_stat(fs->arena, path, &status) && S_ISDIR(status.st_mode)) {
            add_directory(fs, found, path, false);
        } else if (*path) {
            read_drop_ins(fs->arena, config, found);
            read_file(fs->arena, config, path, false);
        }
    }
}

static void add_standard(struct fs *fs, struct drop_ins *found)
{
    const char *xdg = secure_getenv("XDG_CONFIG_HOME"), *home = secure_getenv("HOME");

    add_directory(fs, found, "/usr/lib/cudashim.d", false);
    add_directory(fs, found, "/etc/cudashim.d", false);
    if (xdg && *xdg == '/')
        add_directory(fs, found, path_join(fs->arena, xdg, "cudashim.d"), true);
    else if (home && *home == '/')
        add_directory(fs, found, path_join(fs->arena, home, ".config/cudashim.d"), true);
}

const struct config *config_load(struct fs *fs)
{
    struct config *config = arena_new(fs->arena, struct config);
    const char *list = secure_getenv("CUDASHIM_CONFIG");
    struct drop_ins found = {0};

    if (list && *list)
        add_listed(fs, config, &found, list);
    else
        add_standard(fs, &found);
    read_drop_ins(fs->arena, config, &found);
    config_parse_environment(fs->arena, config);
    return config;
}
