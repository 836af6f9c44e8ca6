#include "diagnose/scan.h"

#include <pthread.h>

enum {
    SMALLEST_FILE = 2 << 20,
    MOST_THREADS = 32,
};

/* It shares nothing with the scan, and lasts until the command ends. */
struct worker {
    const char *path;
    pthread_t thread;
    bool running;
    struct arena arena;
    const struct mentions *mentions; /* NULL if they could not be read */
};

static void read_mentions(void *context)
{
    struct worker *worker = context;
    struct machine machine;

    machine_init(&machine, &worker->arena, NULL);

    struct object *file = machine_valid_object(&machine, worker->path);

    worker->mentions = file ? mentions_of(&machine, file) : NULL;
}

static void *run_worker(void *context)
{
    struct worker *worker = context;

    arena_run(&worker->arena, read_mentions, worker);
    return NULL;
}

void prefetch_start(struct cli *cli, struct prefetch *prefetch, const struct object *file)
{
    if (file->elf->file_size < SMALLEST_FILE || prefetch->count == MOST_THREADS ||
        map_get(&prefetch->workers, file->identity))
        return;

    struct worker *worker =
        arena_make(cli->arena, struct worker, text_copy(cli->arena, file->path));

    *map_slot(cli->arena, &prefetch->workers, file->identity) = worker;
    worker->running = pthread_create(&worker->thread, NULL, run_worker, worker) == 0;
    prefetch->count++;
}

void prefetch_collect(struct prefetch *prefetch, struct object *file)
{
    struct worker *worker = map_get(&prefetch->workers, file->identity);

    if (!worker || file->mentions)
        return;
    if (worker->running)
        pthread_join(worker->thread, NULL);
    worker->running = false;
    file->mentions = worker->mentions;
}
