/*
 * load COUNT [EARLIER...] NAME [FUNCTION]
 * Opens the EARLIER libraries, then opens and closes NAME, COUNT times, and prints the median
 * nanoseconds of a dlopen. A NAME that begins with "!" is expected to fail. With COUNT 0 it instead
 * prints the picoseconds of one call of FUNCTION. The timed part lies between two getppid calls,
 * for strace.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "clock.h"

static int compare(const void *a, const void *b)
{
    return (*(const long long *)a > *(const long long *)b) -
           (*(const long long *)a < *(const long long *)b);
}

static long long time_calls(void (*function)(void))
{
    enum {
        CALLS = 20000000
    };
    long long start = now();

    for (int i = 0; i < CALLS; i++)
        function();
    return (now() - start) * 1000 / CALLS;
}

static long long time_loads(const char *name, long count)
{
    static long long times[100000];
    int fails = *name == '!';

    now();
    getppid();
    for (long i = 0; i < count; i++) {
        long long start = now();
        void *handle = dlopen(name + fails, RTLD_NOW);

        times[i] = now() - start;
        if (fails != !handle)
            exit(1);
        if (handle && count > 1)
            dlclose(handle);
    }
    getppid();
    qsort(times, (size_t)count, sizeof(*times), compare);
    return times[count / 2];
}

int main(int argc, char **argv)
{
    long count = strtol(argv[1], NULL, 10);
    void *handle = NULL;

    for (int i = 2; i < argc - 1; i++)
        if (!(handle = dlopen(argv[i], RTLD_NOW)))
            return 1;
    printf("%lld\n", count ? time_loads(argv[argc - 1], count)
                           : time_calls((void (*)(void))dlsym(handle, argv[argc - 1])));
    (void)fflush(stdout);
    _exit(0);
}
