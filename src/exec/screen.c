#include "exec/screen.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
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
    struct elf elf;
    struct stat status;
    const char *path = script_executable(&screen->arena, screen->path, &elf, &status);

    screen->wanted = path && !(status.st_mode & (S_ISUID | S_ISGID)) &&
                     (screen->always || !needs_only_plain(&screen->arena, &elf));
}

bool screen_wants_plan(const char *path, bool always)
{
    enum {
        SIZE = 64 * 1024
    };
    /* A thread's stack may be too small, and malloc is not safe here. */
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct screen screen = {.arena = {.next = memory, .room = SIZE, .fixed = true}, path, always};

    if (memory == MAP_FAILED)
        return false;
    arena_run(&screen.arena, inspect, &screen);
    arena_unmap(&screen.arena);
    munmap(memory, SIZE);
    return screen.wanted;
}

static const char *search_path(void)
{
    const char *variable = getenv("PATH");

    return variable ? variable : "/bin:/usr/bin";
}

size_t screen_which_size(const char *file)
{
    size_t size = strlen(search_path()) + strlen(file) + sizeof("./");

    return size < PATH_MAX ? size : PATH_MAX;
}

const char *screen_which(const char *file, char *buffer)
{
    const char *dir = search_path();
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
