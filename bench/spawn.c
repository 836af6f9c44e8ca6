/*
 * spawn ROUNDS [NAME=VALUE] PROGRAM [ARGUMENT...] [\; ...]
 * Starts each command in turn, ROUNDS times, and prints a line of nanoseconds for each round.
 */
#define _GNU_SOURCE
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"

static long long time_command(char **words)
{
    char *variable = strchr(*words, '=') ? *words++ : NULL;
    char *environment[] = {"PATH=/usr/bin:/bin", "HOME=/nonexistent", variable, NULL};
    long long start = now();
    int status = -1;
    pid_t pid;

    if (*words && posix_spawn(&pid, *words, NULL, NULL, words, environment) == 0)
        waitpid(pid, &status, 0);
    if (status != 0)
        exit(1);
    return now() - start;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        if (strcmp(argv[i], ";") == 0)
            argv[i] = NULL;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (int i = 2; i < argc; i++)
            if (argv[i] && (i == 2 || !argv[i - 1]))
                printf("%lld ", time_command(argv + i));
        putchar('\n');
    }
    return 0;
}
