#include "base/text.h"
#include "cli/context.h"
#include "cli/output.h"
#include "search/driver.h"
#include "search/flaw.h"
#include "search/loader.h"
#include "search/package.h"

struct row {
    const struct copy *copy;
    const char *version, *flaw;
    unsigned generation;
    bool taken; /* by glibc, for its soname */
};

static struct vec find_rows(struct cli *cli, const struct snapshot *snapshot)
{
    struct machine *machine = cli->machine;
    struct vec stems = catalog_stems(&machine->catalog), rows = {0};

    vec_sort(&stems);
    vec_each(const char, stem, &stems) {
        struct copies copies = {
            .machine = machine,
            .snapshot = snapshot,
            .query = {.name = catalog_compose(&machine->catalog, stem, ""),
                      .any_version = true,
                      .needer_dirs = &snapshot->dirs.request},
        };

        for (const struct copy *copy; (copy = copies_next(&copies));) {
            struct row *row = arena_new(cli->arena, struct row);
            const struct object *taken = loader_loadable(machine, snapshot, copy->name->soname);

            *row = (struct row){copy, package_version(machine, copy->object),
                                flaw_find(machine, snapshot, copy),
                                package_generation(machine, copy->object),
                                taken && taken->elf == copy->object->elf};
            vec_push(cli->arena, &rows, row);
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
            text_format(cli->arena, "%-*s  %-*s  %-4s  %s%s%s", names, row->copy->name->soname,
                        versions, *row->version ? row->version : "-",
                        row->generation ? text_format(cli->arena, "%u", row->generation) : "-",
                        row->copy->object->path, row->flaw ? ": " : "",
                        row->flaw ? row->flaw : ""));
    puts("\n* the copy that glibc takes by itself");
}

static void print_json(struct cli *cli, const char *driver, const struct vec *rows)
{
    json_t *libraries = json_array();

    vec_each(const struct row, row, rows)
        json_array_append_new(
            libraries, json_pack("{s:o, s:o, s:o, s:o, s:s, s:b, s:o}", "soname",
                                 output_string(cli, row->copy->name->soname), "version",
                                 output_string(cli, row->version), "cuda",
                                 row->generation ? json_integer(row->generation) : json_null(),
                                 "path", output_string(cli, row->copy->object->path), "place",
                                 places_tier_name(row->copy->tier), "taken", row->taken, "flaw",
                                 output_string(cli, row->flaw)));
    output_json(
        cli, json_pack("{s:o, s:o}", "driver", output_string(cli, driver), "libraries", libraries));
}

static int list(struct cli *cli)
{
    const struct snapshot *snapshot = context_for_name(cli, "", NULL);
    struct vec rows = find_rows(cli, snapshot);

    output_rule_errors(cli);
    (cli->options & OPTION_JSON ? print_json
                                : print_text)(cli, driver_version(cli->machine, snapshot), &rows);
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
