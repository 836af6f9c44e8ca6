#include "elf/script.h"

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
