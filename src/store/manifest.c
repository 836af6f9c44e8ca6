#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#define FILE_NAME ".cudashim-links"
#define HEADER "cudashim links 1"

enum {
    NAME_COLUMN = 17
};

static const char *line_for(struct cli *cli, uint64_t hash, const char *name)
{
    return text_format(cli->arena, "%016" PRIx64 " %s", hash, name);
}

static bool is_valid(const char *line)
{
    return strspn(line, DIGITS "abcdef") == NAME_COLUMN - 1 && line[NAME_COLUMN - 1] == ' ' &&
           line[NAME_COLUMN] && !strstr(line, "../");
}

bool manifest_read(struct cli *cli, struct manifest *manifest, const char *dir)
{
    const char *path = path_join(cli->arena, dir, FILE_NAME);
    struct fs_file file;

    *manifest = (struct manifest){.dir = dir};
    if (!fs_read(cli->arena, path, 1 << 24, &file)) {
        int error = errno;

        if (error != ENOENT)
            output_failure(cli, error == ENOTDIR ? dir : path, error);
        return error == ENOENT;
    }

    struct vec lines = text_split(cli->arena, file.data, "\r\n");
    bool valid = lines.n && streq(lines.at[0], HEADER);

    for (size_t i = 1; i < lines.n; i++) {
        if (is_valid(lines.at[i]))
            vec_push(cli->arena, &manifest->lines, lines.at[i]);
        else
            valid &= !*(const char *)lines.at[i];
    }
    if (!valid)
        output_error(cli, "%s is damaged, or from a later cudashim; nothing was changed",
                     text_printable(cli->arena, path));
    return valid;
}

static bool holds(struct cli *cli, const struct manifest *manifest, const char *line)
{
    const char *name = line + NAME_COLUMN;

    return streq(
        line, line_for(cli, entry_hash_at(cli, path_join(cli->arena, manifest->dir, name)), name));
}

struct vec manifest_owned(struct cli *cli, const struct manifest *manifest)
{
    struct vec names = {0};

    vec_each(const char, line, &manifest->lines)
        if (holds(cli, manifest, line))
            vec_add(cli->arena, &names, line + NAME_COLUMN);
    return names;
}

void manifest_add(struct cli *cli, struct manifest *manifest, const struct entry *entry)
{
    vec_add(cli->arena, &manifest->lines, line_for(cli, entry_hash(entry), entry->name));
}

void manifest_prune(struct cli *cli, struct manifest *manifest)
{
    struct vec kept = {0};

    vec_each(const char, line, &manifest->lines)
        if (holds(cli, manifest, line))
            vec_push(cli->arena, &kept, line);
    manifest->lines = kept;
}

int manifest_save(struct cli *cli, const struct manifest *manifest)
{
    const char *text =
        text_format(cli->arena, HEADER "\n%s\n", text_join(cli->arena, &manifest->lines, "\n"));

    if (manifest->lines.n)
        return entry_write_text(cli, manifest->dir, FILE_NAME, text);
    return unlink(path_join(cli->arena, manifest->dir, FILE_NAME)) == 0 || errno == ENOENT ? 0
                                                                                           : errno;
}
