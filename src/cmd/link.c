#include <errno.h>
#include <unistd.h>

#include "cmd/cmd.h"

enum {
    LABEL_WIDTH = 14
};

struct linker {
    struct cli *cli;
    struct manifest manifest;
    struct vec owned;
    struct links links;
    json_t *json;
};

static void report(struct linker *l, const char *action, const struct entry *entry)
{
    struct cli *cli = l->cli;
    const char *path = path_join(cli->arena, l->manifest.dir, entry->name);
    const char *kind = entry->bytes.size ? "alias" : "link";

    if (cli->options & OPTION_JSON)
        json_array_append_new(l->json, json_pack("{s:s, s:o, s:o, s:s?}", "action", action, "path",
                                                 output_string(cli, path), "target",
                                                 output_string(cli, entry->target), "kind",
                                                 entry->target ? kind : NULL));
    else
        output_line(
            cli, COLOUR_GREEN, LABEL_WIDTH,
            cli->options & OPTION_DRY_RUN ? text_format(cli->arena, "would %s", action) : action,
            entry->target ? text_format(cli->arena, "%s -> %s (%s)", path, entry->target, kind)
                          : path);
}

static void block(struct linker *l, const char *path)
{
    output_error(l->cli, "%s is in the way, and cudashim did not make it",
                 text_printable(l->cli->arena, path));
    l->links.blocked = true;
}

/* Returns the entries that are not in place yet. */
static struct vec pending_entries(struct linker *l)
{
    struct cli *cli = l->cli;
    struct vec pending = {0};

    vec_each(const struct entry, entry, &l->links.entries) {
        const char *path = path_join(cli->arena, l->manifest.dir, entry->name);
        uint64_t there = entry_hash_at(cli, path);
        bool ours = vec_has(&l->owned, entry->name);

        if (there == entry_hash(entry) ||
            (there && !ours && fs_same(cli->arena, path, entry->target)))
            report(l, "keep", entry);
        else if (!there || ours)
            vec_push(cli->arena, &pending, entry);
        else
            block(l, path);
    }
    return pending;
}

/* The manifest goes first, so that whatever is interrupted can be repeated or removed. */
static int write_entries(struct linker *l, const struct vec *pending)
{
    struct cli *cli = l->cli;
    bool real = !(cli->options & OPTION_DRY_RUN);
    size_t done = 0;

    vec_each(const struct entry, entry, pending)
        manifest_add(cli, &l->manifest, entry);

    int error = real && pending->n ? manifest_save(cli, &l->manifest) : 0;

    for (; real && !error && done < pending->n; done += !error) {
        const struct entry *entry = pending->at[done];

        error = entry_write(cli, l->manifest.dir, entry, vec_has(&l->owned, entry->name));
    }
    vec_each(const struct entry, entry, pending) {
        bool replaced = vec_has(&l->owned, entry->name);

        if (!error)
            report(l, replaced ? "update" : "create", entry);
        else if (done && done-- && !replaced)
            unlink(path_join(cli->arena, l->manifest.dir, entry->name));
    }
    return error;
}

static int remove_entries(struct linker *l, const struct vec *names)
{
    struct cli *cli = l->cli;

    vec_each(const char, name, names) {
        const char *path = path_join(cli->arena, l->manifest.dir, name);

        if (!(cli->options & OPTION_DRY_RUN) && unlink(path) != 0)
            return errno;
        if (!(cli->options & OPTION_DRY_RUN) && strchr(name, '/'))
            rmdir(path_dir(cli->arena, path));
        report(l, "remove", &(struct entry){.name = name});
    }
    return 0;
}

/* The entries of earlier runs that would shadow a library which the loader now finds by itself. */
static struct vec superseded(struct linker *l)
{
    struct vec names = {0};

    vec_each(const char, name, &l->owned) {
        bool wanted = !vec_has(&l->links.needless, name);

        vec_each(const struct entry, entry, &l->links.entries)
            wanted |= streq(entry->name, name);
        if (!wanted)
            vec_push(l->cli->arena, &names, name);
    }
    return names;
}

/* Planning as if earlier runs had left nothing makes the result the same each time. */
static bool plan(struct linker *l, char **paths)
{
    struct cli *cli = l->cli;
    struct vec owned = manifest_owned(cli, &l->manifest);

    vec_each(const char, name, &owned) {
        context_hide(cli, path_join(cli->arena, l->manifest.dir, name));
        context_hide(cli, path_join(cli->arena, fs_absolute(cli->arena, cli->arguments[0]), name));
    }
    output_rule_errors(cli);
    if (!*paths)
        links_for_linker(&l->links);
    return !*paths || links_for_paths(&l->links, paths);
}

/* Returns 0 or an errno value. */
static int change(struct linker *l, const struct vec *pending, const struct vec *obsolete)
{
    int error = write_entries(l, pending);

    error = error ? error : remove_entries(l, obsolete);
    if ((l->cli->options & OPTION_DRY_RUN) ||
        !(pending->n || obsolete->n || (l->cli->options & OPTION_REMOVE)))
        return error;
    manifest_prune(l->cli, &l->manifest);

    int saving = manifest_save(l->cli, &l->manifest);

    return error ? error : saving;
}

static int link_command(struct cli *cli)
{
    const char *dir = cli_real_path(cli, fs_absolute(cli->arena, cli->arguments[0]));
    struct linker l = {.cli = cli, .links = {cli, dir}, .json = json_array()};
    char **paths = cli->arguments + 1;
    bool removing = cli->options & OPTION_REMOVE;

    if (removing && *paths) {
        output_error(cli, "--remove takes only the directory");
        return EXIT_USAGE;
    }
    entry_share_if_root();
    if (!manifest_read(cli, &l.manifest, dir) || (!removing && !plan(&l, paths)))
        return EXIT_USAGE;
    /* Other runs may have made the directory, or added to it, meanwhile. */
    if (!(cli->options & OPTION_DRY_RUN) && !l.links.blocked &&
        (l.links.entries.n || fs_exists(cli->arena, dir)) &&
        (!entry_lock_dir(cli, dir) || !manifest_read(cli, &l.manifest, dir)))
        return EXIT_BROKEN;
    l.owned = manifest_owned(cli, &l.manifest);

    struct vec pending = pending_entries(&l), obsolete = removing ? l.owned : superseded(&l);

    if (l.links.blocked) {
        output_error(cli, "nothing was changed");
        return EXIT_BROKEN;
    }

    int error = change(&l, &pending, &obsolete);

    if (error)
        output_failure(cli, dir, error);
    if (cli->options & OPTION_JSON)
        output_json(cli, json_pack("{s:o}", "entries", l.json));
    else if (!l.links.incomplete && !obsolete.n && !l.links.entries.n)
        puts("Nothing to do.");
    return error || l.links.incomplete ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_link = {
    .name = "link",
    .usage = "[--dry-run] [--json] DIR [PATH...] | --remove DIR",
    .summary = "Write the links and aliases that programs need, for use without a preload",
    .help = "Without a PATH, writes the missing .so links for the linker. Never overwrites or "
            "removes a\n"
            "file that it did not make.\n\n"
            "  --dry-run  only say what would be done\n"
            "  --remove   remove what earlier runs made in DIR\n"
            "  --json     report for programs\n\n"
            "Examples:\n"
            "  cudashim link /usr/local/lib /app/server && ldconfig\n"
            "  sudo cudashim link /usr/local/lib      # for -lcuda under sudo make or CMake\n",
    .options = OPTION_DRY_RUN | OPTION_REMOVE | OPTION_JSON,
    .fewest = 1,
    .most = -1,
    .run = link_command,
};
