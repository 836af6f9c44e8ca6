/*
 * Only the links that <link.h> declares are changed, as glibc itself changes them for a filter.
 * Scopes and the order of constructors and destructors have lists of their own.
 */
#include "preload/chain.h"

#include "preload/live.h"

struct move {
    struct link_map *map, *after;
};

static int relink(struct dl_phdr_info *info, size_t size, void *context)
{
    const struct move *move = context;
    struct link_map *map = move->map, *after = move->after;

    (void)info, (void)size;
    map->l_prev->l_next = map->l_next;
    if (map->l_next)
        map->l_next->l_prev = map->l_prev;
    map->l_prev = after;
    map->l_next = after->l_next;
    if (after->l_next)
        after->l_next->l_prev = map;
    after->l_next = map;
    return 1;
}

/* An unwinder walks the list under dl_iterate_phdr's lock, without the loader's. */
static void put_after(struct link_map *map, struct link_map *after)
{
    if (map != after)
        dl_iterate_phdr(relink, &(struct move){map, after});
}

void chain_put_first(struct link_map *map, const char *name)
{
    struct link_map *after = live_program();

    while (after->l_next && after->l_next != map && !live_answers_to(after->l_next, name))
        after = after->l_next;
    if (after->l_next != map)
        put_after(map, after);
}

void chain_put_last(struct link_map *map)
{
    struct link_map *last = map;

    while (last->l_next)
        last = last->l_next;
    put_after(map, last);
}
