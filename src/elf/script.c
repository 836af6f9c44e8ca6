#include "elf/elf.h"

#include <gnu/lib-names.h>
#include <unistd.h>

#include "base/text.h"

struct script_line script_read(const struct fs_source *file)
{
    enum {
        KERNEL_LIMIT = 256
    };
    size_t size = file->size < KERNEL_LIMIT ? file->size : KERNEL_LIMIT;
    const char *line = text_after(text_slice(file->arena, fs_view(file, 0, size), size), "#!");

    if (!line)
        return (struct script_line){0};
    line += strspn(line, " \t");

    size_t length = strcspn(line, " \t\n");

    return (struct script_line){
        length ? text_slice(file->arena, line, length) : NULL,
        text_trim(file->arena, line + length, strcspn(line + length, "\n"))};
}

struct script_line script_at(struct arena *arena, const char *path)
{
    struct script_line line = {0};
    struct fs_source file;
    struct stat status;

    if (fs_open(arena, path, &status, &file)) {
        line = script_read(&file);
        fs_close(arena);
    }
    return line;
}

static bool is_for_glibc(const struct elf *elf)
{
    return elf->executable && vec_has(&elf->needed, LIBC_SO);
}

const char *script_executable(struct arena *arena, const char *path, struct elf *elf,
                              struct stat *status)
{
    enum {
        KERNEL_DEPTH = 4 /* an interpreter may be a script too */
    };
    struct fs_source file;

    for (int depth = 0; path && depth <= KERNEL_DEPTH; depth++) {
        if (access(path, X_OK) != 0 || !fs_open(arena, path, status, &file))
            return NULL;

        enum elf_status read = elf_read(elf, &file);
        const char *interpreter = read == ELF_NOT_ELF ? script_read(&file).interpreter : NULL;

        fs_close(arena);
        if (read == ELF_OK)
            return is_for_glibc(elf) ? path : NULL;
        path = interpreter;
    }
    return NULL;
}
