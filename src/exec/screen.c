#include "exec/screen.h"

#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "config/builtin.h"
#include "elf/elf.h"
#include "elf/script.h"

struct screen {
    struct arena arena;
    const char *path;
    bool always, wanted;
};

static bool needs_only_plain(struct arena *arena, const struct elf *elf)
{
    struct vec plain = builtin_list(arena, builtin_section(arena, builtin_places, "plain"), "list");

    vec_each(const char, name, &elf->needed)
        if (!text_matches_any(&plain, name))
            return false;
    return true;
}

static void inspect(void *context)
{
    struct screen *screen = context;
    struct arena *arena = &screen->arena;
    const char *path = screen->path;

    for (int depth = 0; path && depth <= SCRIPT_MAX_DEPTH; depth++) {
        struct fs_source file;
        struct stat status;
        struct elf elf;

        if (access(path, X_OK) != 0 || !fs_open(arena, path, &status, &file))
            return;

        enum elf_status read = elf_read(&elf, &file);

        path = read == ELF_NOT_ELF ? script_read(&file).interpreter : NULL;
        fs_close(arena);
        screen->wanted = read == ELF_OK && !(status.st_mode & (S_ISUID | S_ISGID)) &&
                         (screen->always || !needs_only_plain(arena, &elf));
    }
}

bool screen_wants_plan(const char *path, bool always)
{
    alignas(max_align_t) char memory[12 * 1024];
    struct screen screen = {
        .arena = {.next = memory, .room = sizeof(memory), .fixed = true}, path, always};

    arena_run(&screen.arena, inspect, &screen);
    arena_unmap(&screen.arena);
    return screen.wanted;
}

const char *screen_which(const char *file, char buffer[PATH_MAX])
{
    const char *variable = getenv("PATH"), *dir = variable ? variable : "/bin:/usr/bin";
    struct stat status;

    if (strchr(file, '/'))
        return file;
    for (const char *end = dir; *end; dir = end + 1) {
        size_t length = (size_t)((end = strchrnul(dir, ':')) - dir);

        if (length + strlen(file) + sizeof("./") > PATH_MAX)
            continue;
        stpcpy(stpcpy(mempcpy(buffer, dir, length), length ? "/" : "./"), file);
        if (access(buffer, X_OK) == 0 && stat(buffer, &status) == 0 && S_ISREG(status.st_mode))
            return buffer;
    }
    return NULL;
}
