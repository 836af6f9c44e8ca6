/* Calls what the preloads wrap: it opens its arguments, and then starts echo in two ways. */
#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char *echo[] = {"echo", "spawned", NULL};
    char *no_variables[] = {NULL};
    pid_t child = 0;
    int status = 0;

    for (int i = 1; i < argc; i++)
        printf("%s: %s\n", argv[i], dlopen(argv[i], RTLD_NOW) ? "loaded" : dlerror());
    if (fflush(stdout) != 0)
        return 1;

    if (posix_spawnp(&child, "echo", NULL, NULL, echo, no_variables) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        return 1;
    execlp("echo", "echo", "replaced", (char *)NULL);
    return 1;
}
