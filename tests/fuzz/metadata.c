/* The readers of METADATA, RECORD and conda-meta, each on any bytes. */
#include "fuzz.h"
#include "python/python.h"

/* Names and versions reach installers' command lines, so they hold nothing else. */
static void check_name(struct arena *arena, const char *name)
{
    assert(*name && *name != '-' && text_made_of(name, "abcdefghijklmnopqrstuvwxyz-" DIGITS));
    assert(!strstr(name, "--") && streq(metadata_name(arena, name, strlen(name)), name));
}

static void check_version(const char *version)
{
    assert(!version || (is_digit(*version) && text_made_of(version, DIGITS ".*")));
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    char *text = memcpy(arena_alloc(arena, input.size + 1), input.data, input.size);
    const char *name = metadata_name(arena, text, strlen(text));
    struct vec requirements = {0}, files = {0};

    if (name)
        check_name(arena, name);
    fuzz_touch(metadata_read_requirements(arena, text, input.size, "3.12", &requirements));
    fuzz_touch(metadata_read_record(arena, text, input.size, &files));
    fuzz_touch(metadata_read_conda(arena, text, input.size, &requirements, &files));
    assert(memcmp(text, input.data, input.size) == 0);

    vec_each(const struct requirement, requirement, &requirements) {
        check_name(arena, requirement->name);
        check_version(specifiers_pin(arena, requirement->specifiers));
        assert(!*requirement->specifiers ||
               text_made_of(requirement->specifiers, DIGITS ".*,<>=!"));
        assert(streq(specifiers_read(arena, requirement->specifiers), requirement->specifiers));
        specifiers_admit(arena, requirement->specifiers, "12.1");
    }
    vec_each(const struct owned_file, file, &files)
        assert(*file->path && strlen(file->path) <= input.size && file->size >= -1);
}
