#include "cli/cli.h"

#include <stdlib.h>

bool toolchain_finds(struct cli *cli, const char *name)
{
    struct process process = context_process(cli, NULL);
    struct vec dirs = text_split(cli->arena, getenv("LIBRARY_PATH"), ":");

    vec_extend(cli->arena, &dirs, &process.system_dirs);
    vec_add_list(cli->arena, &dirs, places_linker);
    vec_each(const char, dir, &dirs)
        if (machine_object(cli->machine, path_join(cli->arena, *dir ? dir : ".", name)))
            return true;
    return false;
}

const char *toolchain_driver_name(struct cli *cli)
{
    return text_format(cli->arena, "%s.so", catalog_driver()->stem);
}

const char *toolchain_driver_stub(struct cli *cli)
{
    static const enum tier tiers[] = {TIER_SEARCH,  TIER_CONDA,    TIER_VARIABLE,
                                      TIER_TOOLKIT, TIER_FALLBACK, TIER_KNOWN};
    struct machine *machine = cli->machine;
    struct process process = context_process(cli, interpreter_chosen(cli));
    /* The stub lies with the toolkit's libraries, not the driver's. */
    struct query query = {.name = catalog_compose(machine, catalog_runtime()->stem, "")};
    const char *below = path_join(cli->arena, "stubs", toolchain_driver_name(cli));

    for (size_t i = 0; i < ARRAY_SIZE(tiers); i++) {
        struct vec places = places_list(machine, &process, &query, tiers[i]);

        vec_each(const struct place, place, &places) {
            struct vec dirs = places_dirs(machine, place);

            vec_each(const char, dir, &dirs) {
                const char *path = path_join(cli->arena, dir, below);

                if (machine_valid_object(machine, path) &&
                    (place->trusted || !fs_open_to_all(cli->arena, path)))
                    return path;
            }
        }
    }
    return NULL;
}
