/* The reader of the loader's cache, on any bytes. */
#include "fuzz.h"
#include "loader/loader.h"

void fuzz_one(struct arena *arena, struct elf_span input)
{
    static const char *const names[] = {"", "l", "libseed.so.1", "libcublas.so.12"};
    struct ldcache cache = ldcache_open(input.data, input.size);

    assert(!cache.count || cache.strings.data + cache.strings.size == input.data + input.size);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        const char *path = ldcache_find(arena, &cache, names[i]);
        struct vec paths = {0};

        ldcache_list(arena, &cache, names[i], &paths);
        fuzz_touch_all(&paths);
        assert(!path || vec_has(&paths, path));
    }
}
