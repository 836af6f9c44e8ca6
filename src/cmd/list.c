#include "cli/cli.h"

struct row {
    const struct copy *copy;
    const char *version, *flaw;
    unsigned cuda_major;
    bool taken;         /* by glibc, for its soname */
    const char *target; /* if it is an alias, or NULL */
};

/* An alias is no copy, but it is what glibc takes. */
static void add_aliases(struct cli *cli, const struct process *process,
                        const struct library *library, struct vec *rows)
{
    struct machine *machine = cli->machine;
    struct vec sonames = catalog_sonames(machine, library, ALL_CUDA_MAJORS);

    vec_add(cli->arena, &sonames, catalog_compose(machine, library->stem, "")->full);
    vec_each(const char, soname, &sonames) {
        struct object *found = loader_find(machine, process, &process->variable_dirs, true, soname);

        if (!found || !alias_target(found->elf))
            continue;

        const char *flaw = loader_obstacle(machine, process, found, false);

        vec_push(cli->arena, rows,
                 arena_make(cli->arena, struct row,
                            arena_make(cli->arena, struct copy, found,
                                       catalog_name(machine, soname), TIER_LOADER),
                            "", flaw, .taken = true, .target = object_real_path(found)));
    }
}

static struct vec find_rows(struct cli *cli, const struct process *process)
{
    struct machine *machine = cli->machine;
    struct vec stems = {0}, rows = {0};

    table_each(library, table_libraries)
        vec_push(cli->arena, &stems, library->stem);
    vec_sort(&stems);
    vec_each(const char, stem, &stems) {
        struct copies copies = {
            .machine = machine,
            .process = process,
            .query = {.name = catalog_compose(machine, stem, ""), .any_version = true},
        };

        add_aliases(cli, process, copies.query.name->library, &rows);
        for (const struct copy *copy; (copy = copies_next(&copies));) {
            const struct object *taken =
                loader_loadable(machine, process, NULL, copy->name->soname);

            vec_push(cli->arena, &rows,
                     arena_make(cli->arena, struct row, copy,
                                provenance_version(machine, copy->object),
                                judge_candidate(machine, process, copy),
                                provenance_cuda_major(machine, copy->object),
                                taken && taken->elf == copy->object->elf));
        }
    }
    return rows;
}

static int wider(int width, const char *text)
{
    return (int)strlen(text) > width ? (int)strlen(text) : width;
}

static void print_text(struct cli *cli, const char *driver, const struct vec *rows)
{
    int names = wider(0, "LIBRARY"), versions = wider(0, "VERSION");

    output_line(cli, COLOUR_BOLD, 0, "Driver: ", driver ? driver : "version unknown, or none");
    if (!rows->n) {
        puts("No CUDA libraries found.");
        return;
    }
    vec_each(const struct row, row, rows) {
        names = wider(names, row->copy->name->soname);
        versions = wider(versions, row->version);
    }
    putchar('\n');
    output_line(
        cli, COLOUR_BOLD, 0,
        text_format(cli->arena, "  %-*s  %-*s  CUDA  PATH", names, "LIBRARY", versions, "VERSION"),
        "");
    vec_each(const struct row, row, rows)
        output_line(
            cli, COLOUR_GREEN, 2, row->taken ? "*" : "",
            text_format(cli->arena, "%-*s  %-*s  %-4s  %s%s%s%s%s", names, row->copy->name->soname,
                        versions, *row->version ? row->version : "-",
                        row->cuda_major ? text_format(cli->arena, "%u", row->cuda_major) : "-",
                        row->copy->object->path, row->target && !row->flaw ? ", an alias for " : "",
                        row->target && !row->flaw ? row->target : "", row->flaw ? ": " : "",
                        row->flaw ? row->flaw : ""));
    puts("\n* the copy that glibc takes by itself");
}

static void print_json(struct cli *cli, const char *driver, const struct vec *rows)
{
    json_t *libraries = json_array();

    vec_each(const struct row, row, rows)
        json_array_append_new(
            libraries,
            json_pack("{s:o, s:o, s:o, s:o, s:s, s:b, s:o, s:o}", "soname",
                      output_string(cli, row->copy->name->soname), "version",
                      output_string(cli, row->version), "cuda",
                      row->cuda_major ? json_integer(row->cuda_major) : json_null(), "path",
                      output_string(cli, row->copy->object->path), "place",
                      places_tier_name(row->copy->tier), "taken", row->taken, "flaw",
                      output_string(cli, row->flaw), "alias_for", output_string(cli, row->target)));
    output_json(
        cli, json_pack("{s:o, s:o}", "driver", output_string(cli, driver), "libraries", libraries));
}

static int list(struct cli *cli)
{
    struct process process = context_process(cli, interpreter_chosen(cli));
    struct vec rows = find_rows(cli, &process);

    output_rule_errors(cli);
    (cli->options & OPTION_JSON ? print_json
                                : print_text)(cli, driver_version(cli->machine, &process), &rows);
    return EXIT_FINE;
}

const struct command command_list = {
    .name = "list",
    .usage = "[--json]",
    .summary = "List the driver and each CUDA library found",
    .help = "  --json  report for programs\n\n"
            "Example:\n"
            "  cudashim list | grep cublas\n",
    .options = OPTION_JSON,
    .run = list,
};
