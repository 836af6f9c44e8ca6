#include "cuda/catalog.h"

#include "elf/alias.h"

static void add_differences(struct arena *arena, struct abi_pair *pair, const struct abi_row *row)
{
    list_each(function, table_text(row->changed))
        vec_add(arena, &pair->changed, function);
    table_each(filter, table_filters)
        if (&table_pairs[filter->pair] == row)
            vec_push(arena, &pair->filters,
                     arena_make(arena, struct alias_filter, table_text(filter->function),
                                filter->argument, filter->value, filter->status));
}

static struct abi_boundary names_of(struct machine *machine, const struct abi_row *row)
{
    return (struct abi_boundary){catalog_name(machine, table_text(row->older)),
                                 catalog_name(machine, table_text(row->newer))};
}

/* By majors alone: libcudart.so.11.8.89 is a libcudart.so.11.0. */
static bool between(const struct libname *name, const struct libname *a, const struct libname *b)
{
    unsigned major = version_major(name->version);
    unsigned x = version_major(a->version), y = version_major(b->version);

    return (x <= major && major <= y) || (y <= major && major <= x);
}

static void infer(struct machine *machine, const struct libname *requested,
                  const struct libname *substitute, struct abi_pair *pair)
{
    table_each(row, table_pairs) {
        struct abi_boundary names = names_of(machine, row);

        if (names.older->library != requested->library ||
            !between(names.older, requested, substitute) ||
            !between(names.newer, requested, substitute))
            continue;
        add_differences(machine->arena, pair, row);
        if (row->policy == ABI_NEVER) {
            pair->policy = ABI_NEVER;
            pair->reason = table_text(row->reason);
        }
    }
}

const struct abi_pair *abi_find(struct machine *machine, const struct libname *requested,
                                const struct libname *substitute)
{
    struct abi_pair *pair = arena_new(machine->arena, struct abi_pair);

    table_each(row, table_pairs) {
        if (streq(table_text(row->older), requested->soname) &&
            streq(table_text(row->newer), substitute->soname)) {
            *pair = (struct abi_pair){row->policy, table_text(row->reason), row->checked};
            vec_add_list(machine->arena, &pair->removed, table_text(row->removed));
            add_differences(machine->arena, pair, row);
            return pair;
        }
    }
    if (streq(requested->stem, substitute->stem) && *requested->version && *substitute->version)
        infer(machine, requested, substitute, pair);
    return pair;
}

static bool has_any(const struct map *functions, table_offset listed)
{
    list_each(function, table_text(listed))
        if (map_get(functions, function))
            return true;
    return false;
}

static bool are_adjacent(struct machine *machine, const struct abi_boundary *names)
{
    struct vec sonames = catalog_sonames(machine, names->older->library, ALL_CUDA_MAJORS);

    for (size_t i = 1; i < sonames.n; i++)
        if (streq(sonames.at[i - 1], names->older->full))
            return streq(sonames.at[i], names->newer->full);
    return false;
}

struct vec abi_boundaries(struct machine *machine, const struct map *functions)
{
    struct arena *arena = machine->arena;
    struct vec boundaries = {0};

    if (!functions->n)
        return boundaries;
    table_each(row, table_pairs) {
        struct abi_boundary boundary = names_of(machine, row);

        boundary.before = has_any(functions, row->removed);
        if (boundary.before != has_any(functions, row->added) && are_adjacent(machine, &boundary))
            vec_push(arena, &boundaries, arena_dup(arena, &boundary, sizeof(boundary)));
    }
    return boundaries;
}

unsigned abi_newest_cuda_major(struct machine *machine, const struct library *library,
                               const struct map *functions)
{
    unsigned newest = 0;

    table_each(row, table_pairs) {
        struct abi_boundary names = names_of(machine, row);

        if (names.newer->library == library && has_any(functions, row->added) &&
            are_adjacent(machine, &names) && catalog_cuda_major(machine, names.newer) > newest)
            newest = catalog_cuda_major(machine, names.newer);
    }
    return newest;
}
