/* The reader of rule files on any text, and matching on what it accepts. */
#include "config/config.h"
#include "fuzz.h"

#define FILE_NAME "/etc/cudashim.d/fuzz.conf"

enum {
    SAMPLE = 8
};

static void check_section(struct arena *arena, const struct section *section, bool is_rule)
{
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        const struct vec *items = config_list(section, key);

        if (!section->values[key])
            continue;
        assert(is_rule == (key >= KEY_FIRST_OF_RULE));
        assert(text_after(config_origin(arena, section->values[key]), FILE_NAME ":"));
        vec_each(const char, item, items) {
            assert(strlen(item) > 0);
            /* Nothing may depend on the working directory. */
            assert(key != KEY_SEARCH || *item == '/');
            assert(key != KEY_USE || *item == '/' || !strchr(item, '/'));
        }
    }
}

static void match(struct arena *arena, const struct config *config, const char *name)
{
    struct vec programs = text_split(arena, "/venv/bin/python /usr/bin/python3.11", " ");
    struct vec callers = text_split(arena, "/venv/lib/libctranslate2.so.3", " ");
    const struct section *rule = config_match(arena, config, name, &programs, &callers);

    check_section(arena, rule, true);
    assert(!rule->name || text_matches(rule->name, name));
}

void fuzz_one(struct arena *arena, struct elf_span input)
{
    struct config config = {0};

    /* A file with a NUL byte is turned away before it is parsed. */
    config_parse(arena, &config, FILE_NAME, input.data, strnlen(input.data, input.size));
    check_section(arena, &config.settings, false);
    fuzz_touch(config_log(&config).destination);
    vec_each(const char, error, &config.errors)
        assert(text_after(error, FILE_NAME ":") && !strpbrk(text_printable(arena, error), "\r\n"));
    for (size_t i = 0; i < config.rules.n; i++) {
        const struct section *rule = config.rules.at[i];

        check_section(arena, rule, true);
        if (i < SAMPLE)
            match(arena, &config, rule->name);
    }
    match(arena, &config, "libcublas.so.11");
    match(arena, &config, "/usr/local/cuda-11.8/lib64/libcublas.so.11");
}
