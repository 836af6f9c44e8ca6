#include "search/ldcache.h"

#include "base/text.h"

#define OLD_MAGIC "ld.so-1.7.0"
#define MAGIC "glibc-ld.so.cache1.1"

#if defined(__x86_64__)
enum {
    OUR_FLAGS = 0x0303
};
#else
enum {
    OUR_FLAGS = 0x0a03
};
#endif

struct old_header {
    char magic[sizeof(OLD_MAGIC)];
    uint32_t count; /* of 12-byte entries, which the current format follows */
};

struct header {
    char magic[sizeof(MAGIC) - 1];
    uint32_t count, unused[6];
};

struct entry {
    uint32_t flags, name, path, unused, hwcap[2];
};

struct elf_span ldcache_open(const char *data, size_t size)
{
    struct elf_span file = {data, size};
    const struct old_header *old = elf_element(file, 0, struct old_header);
    uint64_t offset = 0;

    /* Before glibc 2.32, ldconfig wrote both formats. */
    if (old && memcmp(old->magic, OLD_MAGIC, strlen(OLD_MAGIC)) == 0)
        offset = (sizeof(*old) + old->count * 12ULL + 7) & ~7ULL;

    const struct header *header = elf_object_at(file, offset, struct header);

    if (!header || memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0 ||
        !elf_at(file, offset + sizeof(*header), header->count * sizeof(struct entry), 4))
        return (struct elf_span){0};
    return (struct elf_span){data + offset, size - offset};
}

static const char *string(struct elf_span cache, uint32_t offset)
{
    const char *text = elf_at(cache, offset, 1, 1);

    return text && memchr(text, '\0', cache.size - offset) ? text : NULL;
}

/* The next entry for this architecture whose name begins with `prefix`, from `*index` on. */
static const struct entry *next(struct elf_span cache, const char *prefix, uint32_t *index)
{
    const struct header *header = (const void *)cache.data;
    size_t length = strlen(prefix);

    while (header && *index < header->count) {
        const struct entry *entry = (const struct entry *)(header + 1) + (*index)++;

        if (entry->name < cache.size && cache.size - entry->name > length &&
            /* Most names share "lib", so the last byte tells them apart soonest. */
            (!length || cache.data[entry->name + length - 1] == prefix[length - 1]) &&
            memcmp(cache.data + entry->name, prefix, length) == 0 && entry->flags == OUR_FLAGS &&
            string(cache, entry->name) && string(cache, entry->path))
            return entry;
    }
    return NULL;
}

const char *ldcache_find(struct elf_span cache, const char *name)
{
    const struct entry *entry;
    const char *variant = NULL;

    /* A build for particular processors serves only where there is no general one. */
    for (uint32_t index = 0; (entry = next(cache, name, &index));) {
        if (!streq(cache.data + entry->name, name))
            continue;
        if (!entry->hwcap[0] && !entry->hwcap[1])
            return cache.data + entry->path;
        variant = cache.data + entry->path;
    }
    return variant;
}

void ldcache_list(struct arena *arena, struct elf_span cache, const char *prefix, struct vec *paths)
{
    const struct entry *entry;

    for (uint32_t index = 0; (entry = next(cache, prefix, &index));)
        vec_push(arena, paths, cache.data + entry->path);
}
