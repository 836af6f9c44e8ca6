#include "cli/check/ahead.h"

#include <pthread.h>

#include "base/text.h"
#include "search/mentions.h"

enum {
    SMALLEST_FILE = 2 << 20,
    MOST_THREADS = 32,
};

/* It shares nothing with the survey, and lasts until the command ends. */
struct reader {
    const char *path;
    pthread_t thread;
    bool running;
    struct arena arena;
    const struct mentions *mentions; /* NULL if they could not be read */
};

static void read_mentions(void *context)
{
    struct reader *reader = context;
    struct machine machine;

    machine_init(&machine, &reader->arena);

    struct object *file = machine_sound_object(&machine, reader->path);

    reader->mentions = file ? mentions_of(&machine, file) : NULL;
}

static void *run_reader(void *context)
{
    struct reader *reader = context;

    arena_run(&reader->arena, read_mentions, reader);
    return NULL;
}

void ahead_start(struct cli *cli, struct ahead *ahead, const struct object *file)
{
    if (file->elf->file_size < SMALLEST_FILE || ahead->count == MOST_THREADS ||
        map_get(&ahead->readers, file->identity))
        return;

    struct reader *reader =
        arena_make(cli->arena, struct reader, text_copy(cli->arena, file->path));

    *map_slot(cli->arena, &ahead->readers, file->identity) = reader;
    reader->running = pthread_create(&reader->thread, NULL, run_reader, reader) == 0;
    ahead->count++;
}

void ahead_collect(struct ahead *ahead, struct object *file)
{
    struct reader *reader = map_get(&ahead->readers, file->identity);

    if (!reader || file->mentions)
        return;
    if (reader->running)
        pthread_join(reader->thread, NULL);
    reader->running = false;
    file->mentions = reader->mentions;
}
