#include "exec/exec.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "config/tables.h"
#include "elf/elf.h"

struct screen {
    struct arena arena;
    const char *path;
    bool always, wanted;
};

static bool needs_only_plain(const struct elf *elf)
{
    vec_each(const char, name, &elf->needed)
        if (!list_matches(places_plain, name))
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
                     (screen->always || !needs_only_plain(&elf));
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
