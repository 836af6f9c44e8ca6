#include "loader/loader.h"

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
    uint32_t count; /* of entries, after which come their strings or the current format */
};

struct header {
    char magic[sizeof(MAGIC) - 1];
    uint32_t count, unused[6];
};

struct entry {
    uint32_t flags, name, path;
    uint32_t unused, hwcap[2]; /* not in the old format */
};

enum {
    OLD_ENTRY_SIZE = offsetof(struct entry, unused),
};

struct ldcache ldcache_open(const char *data, size_t size)
{
    struct elf_span file = {data, size};
    const struct old_header *old = elf_element(file, 0, struct old_header);
    struct ldcache cache = {0};
    uint64_t offset = 0;

    /* ldconfig writes the old format on request, and before glibc 2.32 wrote both. */
    if (old && memcmp(old->magic, OLD_MAGIC, strlen(OLD_MAGIC)) == 0) {
        offset = sizeof(*old) + (uint64_t)old->count * OLD_ENTRY_SIZE;
        if (offset <= size)
            cache = (struct ldcache){
                data + sizeof(*old), old->count, OLD_ENTRY_SIZE, {data + offset, size - offset}};
        offset = (offset + 7) & ~7ULL;
    }

    const struct header *header = elf_object_at(file, offset, struct header);

    if (!header || memcmp(header->magic, MAGIC, sizeof(header->magic)) != 0 ||
        !elf_at(file, offset + sizeof(*header), header->count * sizeof(struct entry), 4))
        return cache;
    return (struct ldcache){(const char *)(header + 1),
                            header->count,
                            sizeof(struct entry),
                            {data + offset, size - offset}};
}

/* The string at `offset`, or "" if it does not end within the file. */
static const char *string(const struct ldcache *cache, uint32_t offset)
{
    const char *text = elf_at(cache->strings, offset, 1, 1);

    return text && memchr(text, '\0', cache->strings.size - offset) ? text : "";
}

/* The old format has only the first three fields. */
static struct entry entry_at(const struct ldcache *cache, size_t index)
{
    struct entry entry = {0};

    memcpy(&entry, cache->entries + index * cache->entry_size, cache->entry_size);
    return entry;
}

/* ldconfig's order, in which digits follow all else. It is only applied up to the first digit. */
static int compare_start(const char *name, const char *prefix)
{
    for (; *prefix && !is_digit(*prefix); name++, prefix++)
        if (*name != *prefix)
            return is_digit(*name) ? 1 : *name - *prefix;
    return 0;
}

/* The entries for this architecture whose names begin with `prefix`. */
static struct vec entries_for(struct arena *arena, const struct ldcache *cache, const char *prefix)
{
    struct vec entries = {0};
    size_t low = 0;

    /* The names are in descending order. */
    for (size_t high = cache->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (compare_start(string(cache, entry_at(cache, middle).name), prefix) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < cache->count; low++) {
        struct entry entry = entry_at(cache, low);
        const char *name = string(cache, entry.name);

        if (compare_start(name, prefix) != 0)
            break;
        if (entry.flags == OUR_FLAGS && text_after(name, prefix) && *string(cache, entry.path))
            vec_push(arena, &entries, arena_dup(arena, &entry, sizeof(entry)));
    }
    return entries;
}

const char *ldcache_find(struct arena *arena, const struct ldcache *cache, const char *name)
{
    struct vec entries = entries_for(arena, cache, name);
    const char *variant = NULL;

    vec_each(const struct entry, entry, &entries) {
        if (!streq(string(cache, entry->name), name))
            continue;
        if (!entry->hwcap[0] && !entry->hwcap[1])
            return string(cache, entry->path);
        variant = string(cache, entry->path);
    }
    return variant;
}

void ldcache_list(struct arena *arena, const struct ldcache *cache, const char *prefix,
                  struct vec *paths)
{
    struct vec entries = entries_for(arena, cache, prefix);

    vec_each(const struct entry, entry, &entries)
        vec_push(arena, paths, string(cache, entry->path));
}
