/* The reader of fat binaries, on any bytes. */
#include "elf/elf.h"
#include "fuzz.h"

static bool count(void *context, size_t container, const struct fatbin_entry *entry)
{
    (void)container;
    assert(entry->is_ptx || !entry->ptx_version);
    ++*(size_t *)context;
    return true;
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    enum {
        SMALLEST_ENTRY = 48
    };
    size_t entries = 0;

    fatbin_read(&(struct fs_source){arena, "fuzz", input.data, input.size},
                (struct elf_range){0, input.size}, count, &entries);
    assert(entries <= input.size / SMALLEST_ENTRY);
}
