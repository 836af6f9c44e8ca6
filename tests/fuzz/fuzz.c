#include "fuzz.h"

struct job {
    struct arena arena;
    struct elf_span input;
};

void fuzz_touch(const char *text)
{
    volatile size_t length = text ? strlen(text) : 0;

    (void)length;
}

void fuzz_touch_all(const struct vec *texts)
{
    vec_each(const char, text, texts) {
        assert(text);
        fuzz_touch(text);
    }
}

static void run(void *context)
{
    struct job *job = context;

    fuzz_one(&job->arena, job->input);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job job = {.input = {(const char *)data, size}};
    bool finished = arena_run(&job.arena, run, &job);

    assert(finished);
    arena_free(&job.arena);
    return 0;
}
