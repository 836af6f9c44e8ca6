/*
 * Loads libraries as its arguments say, and prints what happens. Built with -DAS_LIBRARY it is
 * instead a library through which `via` makes the calls, so that they have another caller.
 *
 * - open NAME: dlopen; prints "NAME: FILE", or "NAME failed: MESSAGE"
 * - load SHIM NAME: the same with that shim's cudashim_load
 * - enable SHIM: calls that shim's cudashim_enable, as $OPENER_ENABLE does before the first word
 * - mode FLAG[,FLAG...]: for later opens: lazy, now (the default), global, noload, nodelete or
 *   deepbind
 * - via: later opens go through the library opened last; self: they no longer do
 * - call SYMBOL: dlsym in the library opened last; prints "SYMBOL: RESULT"
 * - vcall SYMBOL VERSION, gcall SYMBOL: the same with dlvsym, and with RTLD_DEFAULT
 * - close: dlclose
 * - keep, kept: remembers the library opened last, and makes it that again
 * - sh COMMAND: system()
 *
 * Exits with 1 if the last open failed.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *opener_open(const char *name, int mode);

void *opener_open(const char *name, int mode)
{
    void *volatile handle =
        dlopen(name, mode); /* Not a tail call, which would change the caller. */

    return handle;
}

#ifndef AS_LIBRARY

static int parse_mode(const char *flags)
{
    return (strstr(flags, "lazy") ? RTLD_LAZY : RTLD_NOW) |
           (strstr(flags, "global") ? RTLD_GLOBAL : 0) |
           (strstr(flags, "noload") ? RTLD_NOLOAD : 0) |
           (strstr(flags, "nodelete") ? RTLD_NODELETE : 0) |
           (strstr(flags, "deepbind") ? RTLD_DEEPBIND : 0);
}

static void report(const char *name, void *handle)
{
    int error = errno;
    const char *message = dlerror();
    struct link_map *map = NULL;

    if (!handle)
        printf("%s failed: %s\n", name, message ? message : "no message");
    else if (dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0)
        printf("%s: %s\n", name, strncmp(map->l_name, "/proc/", 6) ? map->l_name : "alias");
    if (handle && message)
        printf("stale dlerror: %s\n", message);
    if (error != EDOM && getenv("OPENER_ERRNO"))
        printf("errno: %d\n", error);
}

static void call(const char *symbol, void *address)
{
    printf("%s: %s\n", symbol, address ? ((const char *(*)(void))address)() : "absent");
}

static void *entry_point(const char *shim, const char *symbol)
{
    void *handle = dlopen(shim, RTLD_NOW), *function = handle ? dlsym(handle, symbol) : NULL;

    if (!function) {
        puts(dlerror());
        exit(2);
    }
    return function;
}

static void enable(const char *shim)
{
    if (shim)
        ((void (*)(void))entry_point(shim, "cudashim_enable"))();
}

static void *load(const char *shim, const char *name, int mode)
{
    void *(*function)(const char *, int, char *, size_t) =
        (void *(*)(const char *, int, char *, size_t))entry_point(shim, "cudashim_load");
    char message[4096];
    void *handle = function(name, mode, message, sizeof(message));

    if (handle)
        report(name, handle);
    else
        printf("%s failed: %s\n", name, message);
    return handle;
}

int main(int argc, char **argv)
{
    void *(*open_library)(const char *, int) = opener_open;
    void *handle = NULL, *kept = NULL;
    int mode = RTLD_NOW, failed = 0;

    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    enable(getenv("OPENER_ENABLE"));
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (strcmp(word, "open") == 0) {
            errno = EDOM;
            handle = open_library(argv[++i], mode);
            failed = !handle;
            report(argv[i], handle);
        } else if (strcmp(word, "load") == 0) {
            i += 2;
            handle = load(argv[i - 1], argv[i], mode);
            failed = !handle;
        } else if (strcmp(word, "enable") == 0) {
            enable(argv[++i]);
        } else if (strcmp(word, "mode") == 0) {
            mode = parse_mode(argv[++i]);
        } else if (strcmp(word, "via") == 0) {
            open_library = (void *(*)(const char *, int))dlsym(handle, "opener_open");
        } else if (strcmp(word, "self") == 0) {
            open_library = opener_open;
        } else if (strcmp(word, "call") == 0) {
            i++;
            call(argv[i], handle ? dlsym(handle, argv[i]) : NULL);
        } else if (strcmp(word, "gcall") == 0) {
            i++;
            call(argv[i], dlsym(RTLD_DEFAULT, argv[i]));
        } else if (strcmp(word, "vcall") == 0) {
            i += 2;
            call(argv[i - 1], dlvsym(handle, argv[i - 1], argv[i]));
        } else if (strcmp(word, "keep") == 0) {
            kept = handle;
        } else if (strcmp(word, "kept") == 0) {
            handle = kept;
        } else if (strcmp(word, "close") == 0) {
            if (handle)
                dlclose(handle);
        } else if (strcmp(word, "sh") != 0 || system(argv[++i]) != 0) {
            return 2;
        }
    }
    return failed;
}

#endif
