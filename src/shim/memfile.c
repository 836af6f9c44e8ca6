#include "shim/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *failure(struct arena *arena, const char *what, int error)
{
    return text_format(arena, "%s: %s", what, strerror(error));
}

/*
 * glibc knows an object by its path for good, and debuggers open that path, while the descriptors
 * are closed at once and their numbers reused. So the path goes through a second descriptor, for
 * the directory of descriptors: it leads nowhere afterwards, and is not one that the program would
 * compose for a memfd of its own. A count, spelt in "./" and "/", makes each one different.
 */
static const char *unique_path(struct arena *arena, const char *pid, const struct memfile *file)
{
    static unsigned count; /* under the loader's lock */
    char padding[3 * sizeof(count) * 8 + 1] = "", *end = padding;

    for (unsigned bits = count++; bits; bits >>= 1)
        end = stpcpy(end, bits & 1 ? "./" : ".//");
    return text_format(arena, "/proc/%s/fd/%d/%s%d", pid, file->dir_fd, padding, file->fd);
}

const char *memfile_create(struct arena *arena, struct memfile *file, const char *name,
                           struct elf_span image)
{
    /*
     * Not "self", which a debugger would take for itself, nor getpid(), which /proc may not
     * share.
     */
    const char *pid = fs_readlink(arena, "/proc/thread-self");
    const char *label = text_format(arena, "cudashim:%.200s", path_base(name));

    if (!pid)
        return "/proc is not mounted";
    *file = (struct memfile){.open = true, .fd = memfd_create(label, MFD_CLOEXEC), .dir_fd = -1};
    if (file->fd < 0)
        return failure(arena, "memfd_create", errno);

    int error = fs_write(file->fd, image.data, image.size);

    if (error)
        return failure(arena, "writing a memfd", error);

    void *trial = mmap(NULL, image.size, PROT_READ | PROT_EXEC, MAP_PRIVATE, file->fd, 0);

    if (trial == MAP_FAILED)
        return failure(arena, "mapping a memfd as code", errno);
    munmap(trial, image.size);

    file->dir_fd = open("/proc/thread-self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (file->dir_fd < 0)
        return failure(arena, "/proc/thread-self/fd", errno);
    file->path = unique_path(arena, pid, file);
    return access(file->path, R_OK) == 0 ? NULL : failure(arena, file->path, errno);
}

void memfile_close(struct memfile *file)
{
    if (file->open && file->fd >= 0)
        close(file->fd);
    if (file->open && file->dir_fd >= 0)
        close(file->dir_fd);
    file->open = false;
}
