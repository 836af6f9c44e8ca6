/*
 * A fat binary is a run of containers, one for each source file. A container has an entry for each
 * target that the file was compiled for. Payloads may be compressed, but headers never are.
 */
#include "elf/elf.h"

struct container_header {
    uint32_t magic;
    uint16_t version, size;
    uint64_t contents_size;
};

struct entry_header {
    uint16_t kind, version;
    uint32_t size;
    uint64_t payload_size;
    uint32_t unused[2];
    uint16_t code_minor, code_major;
    uint32_t target, name_offset, name_size;
    uint64_t flags;
};

#define MAGIC 0xba55ed50

enum {
    KIND_PTX = 1,
    KIND_MACHINE_CODE = 2,
    FLAG_ONE_GPU = 1 << 20,
    FLAG_ONE_FAMILY = 1 << 21,
    MOST_HEADERS = 1 << 18, /* NVIDIA's largest libraries have about ten thousand */
};

static struct fatbin_entry describe(const struct entry_header *header)
{
    struct fatbin_entry entry = {.target = header->target, .is_ptx = header->kind == KIND_PTX};

    if (header->flags & FLAG_ONE_GPU)
        entry.suffix = 'a';
    else if (header->flags & FLAG_ONE_FAMILY)
        entry.suffix = 'f';
    if (entry.is_ptx)
        entry.ptx_version = 10U * header->code_major + header->code_minor;
    return entry;
}

bool fatbin_read(const struct fs_source *file, struct elf_range range, fatbin_visitor *visit,
                 void *context)
{
    uint64_t at = range.offset, end = range.offset + range.size;
    size_t headers = 0;

    for (size_t index = 0; end - at >= sizeof(struct container_header); index++) {
        struct container_header container;

        fs_copy(file, at, sizeof(container), (char *)&container);
        if (++headers > MOST_HEADERS)
            return false;
        /* The linker pads between containers. */
        if (!container.magic) {
            at += sizeof(uint64_t);
            continue;
        }
        if (container.magic != MAGIC || container.version != 1 ||
            container.size < sizeof(container) || container.size > end - at ||
            container.contents_size > end - at - container.size)
            return false;
        at += container.size;
        for (uint64_t stop = at + container.contents_size; at < stop;) {
            struct entry_header header;

            if (stop - at < sizeof(header) || ++headers > MOST_HEADERS)
                return false;
            fs_copy(file, at, sizeof(header), (char *)&header);
            if (header.size < sizeof(header) || header.size > stop - at ||
                header.payload_size > stop - at - header.size)
                return false;
            at += header.size + header.payload_size;

            struct fatbin_entry entry = describe(&header);

            if ((header.kind == KIND_PTX || header.kind == KIND_MACHINE_CODE) &&
                !visit(context, index, &entry))
                return true;
        }
    }
    return true;
}
