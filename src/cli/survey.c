#include "cli/survey.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "plan/closure.h"

struct object *survey_open(struct cli *cli, const char *path)
{
    struct object *file = machine_object(cli->machine, fs_absolute(cli->arena, path));

    if (!file)
        output_failure(cli, path, errno);
    else if (file->status != ELF_OK)
        output_error(cli, "%s is %s", text_printable(cli->arena, path),
                     elf_status_text(file->status));
    return file && file->status == ELF_OK ? file : NULL;
}

/* Libraries have ".so" in their names, and programs mostly no suffix at all. */
static bool may_be_elf(const char *name)
{
    const char *suffix = strstr(name, ".so");

    return suffix ? suffix[3] == '\0' || suffix[3] == '.'
                  : !strchr(name, '.') || text_ends(name, ".node");
}

static bool holds_no_code(const char *dir)
{
    return streq(dir, "__pycache__") || streq(dir, "include") || streq(dir, "stubs") ||
           streq(dir, "pkgs") || text_ends(dir, ".dist-info");
}

/* Links to directories are not followed, so the walk ends. */
static void walk(struct cli *cli, struct survey *survey, const char *dir)
{
    const struct vec *entries = fs_list(&cli->machine->fs, dir);
    struct vec files = {0}, dirs = {0};
    struct stat status;

    output_progress(cli, dir);
    vec_each(const struct dirent64, entry, entries) {
        bool is_dir = entry->d_type == DT_DIR ||
                      (entry->d_type == DT_UNKNOWN &&
                       lstat(path_join(cli->arena, dir, entry->d_name), &status) == 0 &&
                       S_ISDIR(status.st_mode));

        if (is_dir ? !holds_no_code(entry->d_name) : may_be_elf(entry->d_name))
            vec_push(cli->arena, is_dir ? &dirs : &files,
                     path_join(cli->arena, dir, entry->d_name));
    }
    vec_sort(&files);
    vec_each(const char, path, &files) {
        bool library = strstr(path_base(path), ".so") || text_ends(path, ".node");

        if (!library && !(fs_stat(cli->arena, path, &status) && S_ISREG(status.st_mode) &&
                          (status.st_mode & S_IXUSR)))
            continue;

        struct object *file = machine_object(cli->machine, path);

        if (file && file->status == ELF_OK)
            vec_push(cli->arena, &survey->found, file);
    }
    vec_sort(&dirs);
    vec_each(const char, path, &dirs)
        walk(cli, survey, path);
}

bool survey_add(struct cli *cli, struct survey *survey, const char *path)
{
    const char *command = fs_exists(cli->arena, path) ? NULL : context_which(cli, path);
    struct stat status;

    if (fs_stat(cli->arena, path, &status) && S_ISDIR(status.st_mode)) {
        if (access(path, R_OK | X_OK) != 0) {
            output_failure(cli, path, errno);
            return false;
        }
        walk(cli, survey, fs_absolute(cli->arena, path));
        return true;
    }

    struct object *file = survey_open(cli, command && !strchr(path, '/') ? command : path);

    if (file)
        vec_push(cli->arena, &survey->named, file);
    return file;
}

/* Returns whether this is the first time that `what` is claimed for the file. */
static bool claim(struct cli *cli, struct survey *survey, const struct object *file,
                  const char *what)
{
    void **slot = map_slot(cli->arena, &survey->covered,
                           text_format(cli->arena, "%p%s", (void *)file->elf, what));
    bool first = !*slot;

    *slot = survey;
    return first;
}

static struct subject *plan_subject(struct cli *cli, struct subject subject)
{
    subject.plan = plan_make(cli->machine, subject.snapshot);
    return memcpy(arena_new(cli->arena, struct subject), &subject, sizeof(subject));
}

static bool calls_dlopen(struct cli *cli, struct object *file)
{
    const struct vec *imports = object_imports(cli->machine, file);

    vec_each(const struct elf_symbol, import, imports)
        if (streq(import->name, "dlopen"))
            return true;
    return false;
}

/* The known names among the file's strings, by library, versioned ones first. */
static struct vec mentioned_names(struct cli *cli, struct object *file)
{
    struct vec strings = {0}, names = {0}, links = {0};

    elf_strings(file->elf, "lib", &strings);
    vec_each(const char, string, &strings) {
        const struct libname *name = catalog_mentioned(&cli->machine->catalog, string);

        if (name)
            vec_add(cli->arena, *name->version ? &names : &links, name->full);
    }
    vec_sort(&names);
    vec_extend(cli->arena, &names, &links);
    return names;
}

/* 0 loads as it is, 1 is rescued, 2 stays broken. */
static int severity(const struct plan *plan)
{
    return plan->refusals.n ? 2 : plan->steps.n ? 1 : 0;
}

/* A file that names several versions of a library tries each, so the best outcome stands. */
static void plan_later(struct cli *cli, struct survey *survey, const struct subject *parent,
                       const struct node *node)
{
    struct vec names = mentioned_names(cli, node->object), stems = {0};
    struct map best = {0};

    vec_each(const struct node, other, &parent->plan->closure->nodes)
        vec_push(cli->arena, &stems, object_name(cli->machine, other->object)->stem);

    size_t linked = stems.n;

    vec_each(const char, text, &names) {
        const struct libname *name = catalog_name(&cli->machine->catalog, text);

        if (vec_has(&(struct vec){stems.at, linked, linked}, name->stem))
            continue;

        struct snapshot *snapshot = context_for_name(cli, name->full, node->object);

        snapshot->programs = parent->snapshot->programs;
        snapshot->dirs.request = node->dirs;

        struct subject *subject =
            plan_subject(cli, (struct subject){node->object, parent->named, name, snapshot, NULL});
        const struct subject *earlier = map_get(&best, name->stem);

        vec_add(cli->arena, &stems, name->stem);
        if (!earlier || severity(subject->plan) < severity(earlier->plan))
            *map_slot(cli->arena, &best, name->stem) = subject;
    }
    for (size_t i = linked; i < stems.n; i++)
        vec_push(cli->arena, &survey->subjects, map_get(&best, stems.at[i]));
}

static void plan_file(struct cli *cli, struct survey *survey, struct object *file, bool named)
{
    struct snapshot *snapshot = context_for_file(cli, file);

    output_progress(cli, file->path);
    if (!file->elf->executable)
        snapshot->assumed = &survey->assumed;

    const struct subject *subject =
        plan_subject(cli, (struct subject){file, named, NULL, snapshot, NULL});

    vec_push(cli->arena, &survey->subjects, subject);
    vec_each(const struct node, node, &subject->plan->closure->nodes) {
        claim(cli, survey, node->object, "planned");
        /* What NVIDIA's own libraries open is in the catalog. */
        if (claim(cli, survey, node->object, "read") &&
            !object_name(cli->machine, node->object)->library && calls_dlopen(cli, node->object))
            plan_later(cli, survey, subject, node);
    }
}

void survey_plan(struct cli *cli, struct survey *survey)
{
    struct map needed = {0};
    struct vec libraries = {0};

    /* A package's modules count on its __init__.py having loaded its libraries. */
    vec_each(struct object, file, &survey->found) {
        const struct libname *name = object_name(cli->machine, file);

        if ((!name->library || name->hashed) && !file->elf->executable)
            *map_slot(cli->arena, &survey->assumed, name->full) = (void *)file->path;
        vec_each(const char, dependency, &file->elf->needed)
            *map_slot(cli->arena, &needed, dependency) = file;
        survey->file_count += claim(cli, survey, file, "counted");
    }
    vec_each(struct object, file, &survey->named) {
        survey->file_count += claim(cli, survey, file, "counted");
        plan_file(cli, survey, file, true);
    }
    /* A library is judged as its users load it, and on its own only if it has none. */
    vec_each(struct object, file, &survey->found) {
        if (map_get(&needed, object_name(cli->machine, file)->full))
            vec_push(cli->arena, &libraries, file);
        else if (claim(cli, survey, file, "planned"))
            plan_file(cli, survey, file, false);
    }
    vec_each(struct object, file, &libraries)
        if (claim(cli, survey, file, "planned"))
            plan_file(cli, survey, file, false);
    output_progress(cli, NULL);
}
