#include "store/store.h"

#include <errno.h>

#define HASH_OPTION "--hash="

static bool is_hash(const char *text)
{
    const char *colon = strchr(text, ':');

    return text_after(text, "sha") && text_made_of(text, LETTERS DIGITS ":") && colon && colon[1];
}

/* Returns what is wrong with a line, or NULL. */
static const char *read_line(struct cli *cli, const char *line, struct vec *wheels)
{
    struct arena *arena = cli->arena;
    const char *options = strstr(line, " --"), *end = options ? options : strchr(line, '\0');
    char *text = text_slice(arena, line, (size_t)(end - line)), *marker = strchr(text, ';');
    struct vec words = text_split(arena, text_replace(arena, end, "--hash ", HASH_OPTION), " ");

    if (marker)
        *marker++ = '\0';

    size_t length = strcspn(text, "<>=!~ ");
    const char *name = metadata_name(arena, text, length);
    const char *given = text_replace(arena, text + length, " ", "");
    const char *specifiers = specifiers_read(arena, given);

    if (!name)
        return "expected a package and its version, as in nvidia-cublas-cu12==12.8.4.1";
    if (!catalog_wheel(cli->machine, name).n)
        return text_format(arena, "%s is not one of the wheels that cudashim fetches", name);
    if (!streq(specifiers, given) && !text_after(given, "~="))
        return "the version must have only numbers";

    struct wheel *wheel =
        arena_make(arena, struct wheel, text_format(arena, "%s%s", name, specifiers));

    vec_each(const char, word, &words) {
        const char *hash = text_after(word, HASH_OPTION);

        if (*word && !(hash && is_hash(hash)))
            return "the only option allowed is --hash=sha256:DIGITS";
        if (hash)
            vec_push(arena, &wheel->hashes, hash);
    }
    if (!marker || markers_hold(arena, marker, NULL, false))
        vec_push(arena, wheels, wheel);
    return NULL;
}

bool lockfile_read(struct cli *cli, const char *path, struct vec *wheels)
{
    enum {
        LARGEST = 1 << 20
    };
    struct arena *arena = cli->arena;
    struct fs_file file;

    if (!fs_read(arena, path, LARGEST, &file)) {
        output_failure(cli, path, errno);
        return false;
    }
    if (!S_ISREG(file.stat.st_mode) || file.stat.st_size > LARGEST ||
        strlen(file.data) != file.size) {
        output_error(cli, "%s is not a file of UTF-8 text of at most 1 MiB",
                     text_printable(arena, path));
        return false;
    }

    const char *text =
        text_replace(arena, text_replace(arena, file.data, "\xef\xbb\xbf", ""), "\t", " ");
    struct vec lines = text_split(arena, text, "\n"), parts = {0};

    for (size_t i = 0; i < lines.n; i++) {
        char *part = text_trim(arena, lines.at[i], strcspn(lines.at[i], "#\r"));
        bool continues = text_ends(part, "\\");

        part[strlen(part) - continues] = '\0';
        if (*part)
            vec_push(arena, &parts, part);
        if (!parts.n || (continues && i + 1 < lines.n))
            continue;

        const char *error = read_line(cli, text_join(arena, &parts, " "), wheels);

        if (error) {
            output_error(cli, "%s:%zu: %s", text_printable(arena, path), i + 1, error);
            return false;
        }
        parts.n = 0;
    }
    return true;
}

bool lockfile_write(struct cli *cli, const char *path, const struct vec *wheels)
{
    struct arena *arena = cli->arena;
    struct vec lines = {0};
    bool hashed = true;

    /* pip refuses a file in which only some lines have a hash. */
    vec_each(const struct wheel, wheel, wheels)
        hashed &= wheel->hashes.n > 0;
    vec_each(const struct wheel, wheel, wheels)
        vec_add(arena, &lines,
                hashed ? text_format(arena, "%s " HASH_OPTION "%s\n", wheel->requirement,
                                     text_join(arena, &wheel->hashes, " " HASH_OPTION))
                       : text_format(arena, "%s\n", wheel->requirement));
    vec_sort(&lines);

    const char *text =
        text_format(arena, "# cudashim lock 1: the wheels of `cudashim fix` for " ELF_ARCH "\n%s",
                    text_join(arena, &lines, ""));
    int error = entry_write_text(cli, path_dir(arena, path), path_base(path), text);

    if (error)
        output_failure(cli, path, error);
    return !error;
}
