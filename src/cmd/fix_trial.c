#include "cmd/cmd.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The sonames that were fetched, and those that the environment gets only through the shim. */
static struct vec supplied_sonames(const struct fixer *f)
{
    struct cli *cli = f->cli;
    struct vec sonames = {0};

    vec_each(const struct wheel, wheel, &f->wheels)
        if (wheel->status == WHEEL_INSTALLED)
            vec_add(cli->arena, &sonames, wheel->soname);
    vec_each(const struct finding, finding, &f->examination->findings.list) {
        const struct libname *name = catalog_name(cli->machine, finding->cause.name);

        if (finding->severity == SEVERITY_RESCUED && name->library && *name->version &&
            !name->hashed &&
            context_plan(cli, name->soname, FIX_FAILURES)->outcome == OUTCOME_RESCUED)
            vec_add(cli->arena, &sonames, name->soname);
    }
    return sonames;
}

static bool needs_absent_driver(struct cli *cli, const char *soname)
{
    vec_each(const struct load_error, error, &context_plan(cli, soname, FIX_FAILURES)->errors) {
        const struct library *library =
            catalog_name(cli->machine, error->problem.edge->name)->library;

        if (library && library->driver)
            return true;
    }
    return false;
}

/* Each has a process of its own, and is spelt out, so that the shim cannot take it for a probe. */
static bool loads(struct cli *cli, const char *soname, const char *dir)
{
    enum {
        SECONDS = 120
    };
    struct arena *arena = cli->arena;
    struct child child = {vec_of(arena, interpreter_chosen(cli)), .dir = dir,
                          .captured = STDERR_FILENO, .seconds = SECONDS};

    vec_add_list(arena, &child.words, "-B\0-c\0");
    vec_push(arena, &child.words, text_format(arena, "import ctypes; ctypes.CDLL('%s')", soname));
    vec_add_list(arena, &child.variables, "LD_PRELOAD\0" REQUEST_ENFORCE_VARIABLE "\0");

    struct child_result result = child_run(cli, &child);
    struct vec lines = text_split(arena, result.text, "\n");

    if (result.succeeded)
        return true;
    output_error(cli, "%s does not load in %s%s", soname,
                 text_printable(arena, interpreter_chosen(cli)),
                 lines.n ? ":" : ", which crashed or hung");
    vec_each(const char, line, &lines)
        if (*line && *line != ' ' && !text_after(line, "Traceback"))
            (void)fprintf(stderr, "  %s\n", text_printable(arena, line));
    return false;
}

bool fix_try(const struct fixer *f)
{
    struct cli *cli = f->cli;
    struct vec sonames = supplied_sonames(f);
    const char *temporary = environment_dir("TMPDIR");
    char *dir = path_join(cli->arena, temporary ? temporary : "/tmp", "cudashim-XXXXXX");
    bool all_load = true;

    if (!sonames.n)
        return true;
    if (!mkdtemp(dir)) {
        output_failure(cli, dir, errno);
        return false;
    }
    vec_each(const char, soname, &sonames)
        all_load &= needs_absent_driver(cli, soname) || loads(cli, soname, dir);
    rmdir(dir);
    return all_load;
}
