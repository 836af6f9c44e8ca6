#include "python/python.h"

enum {
    LARGEST_FINDER = 1 << 20
};

/* The project that an editable package's direct_url.json names, or NULL. */
static const char *project_of(struct arena *arena, const struct package *package)
{
    const char *text = fs_head(arena, path_join(arena, package->info, "direct_url.json"));
    const char *editable = text ? strstr(text, "\"editable\"") : NULL;
    const char *url = text ? strstr(text, "\"file:///") : NULL;

    if (!url || !editable)
        return NULL;
    editable += strlen("\"editable\"");
    if (!text_after(editable + strspn(editable, ": \t\r\n"), "true"))
        return NULL;
    url += strlen("\"file://");
    return text_unescape(arena, url, strcspn(url, "\""));
}

/* setuptools writes a module with the line MAPPING = {'name': '/path', ...}. */
static void add_mapped_dirs(struct arena *arena, const char *finder, struct vec *dirs)
{
    struct fs_file file;
    const char *line =
        fs_read(arena, finder, LARGEST_FINDER, &file) ? strstr(file.data, "MAPPING") : NULL;
    struct vec words =
        text_split(arena, line ? text_slice(arena, line, strcspn(line, "\n")) : NULL, "'\"");

    vec_each(const char, word, &words)
        if (*word == '/')
            vec_push(arena, dirs, word);
}

struct vec editable_read(struct packages *packages, const char *site)
{
    struct arena *arena = packages->fs.arena;
    struct vec finders = {0}, dirs = {0};

    vec_each(struct package, package, packages_in(packages, site))
        if (!package->project && (package->project = project_of(arena, package)))
            vec_push(arena, &packages->editable, package);
    fs_glob(&packages->fs, site, "__editable__*_finder.py", &finders);
    vec_each(const char, finder, &finders)
        add_mapped_dirs(arena, finder, &dirs);
    return dirs;
}

struct package *editable_owner(struct packages *packages, const char *path)
{
    struct package *innermost = NULL;

    vec_each(struct package, package, &packages->editable)
        if (path_below(path, package->project) &&
            (!innermost || path_below(package->project, innermost->project)))
            innermost = package;
    /* A project often holds the environment too. */
    return innermost && !environment_site_of(packages->fs.arena, path) ? innermost : NULL;
}
