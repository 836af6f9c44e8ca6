/*
 * This reads tens of megabytes for one `check`, so it looks at sixteen bytes at a time for the two
 * things that matter: "lib", and a string that begins like one of the catalog's functions.
 */
#include "cuda/installed.h"

enum {
    LONGEST = 64,
    SHORTEST_FUNCTION = 6,
    HASH_LENGTH = 40,
};

typedef unsigned char block __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint64_t block_halves __attribute__((vector_size(16)));

struct scanner {
    struct machine *machine;
    struct mentions *mentions;
    block *keys; /* for each way in which a function may begin, its key in every byte */
    size_t key_count;
};

/* Adds the name of a library with which `text` begins, if it does. */
static void add_name(struct machine *machine, struct mentions *mentions, const char *text)
{
    const char *suffix = strstr(text, ".so");

    if (!suffix)
        return;

    const char *stem = text_slice(machine->arena, text, (size_t)(suffix - text));
    const struct libname *name = catalog_mentioned(machine, text);

    if (name)
        vec_add(machine->arena, &mentions->names, name->full);
    else if (!strchr(stem, '/') && catalog_compose(machine, stem, "")->library)
        vec_add(machine->arena, &mentions->composed, stem);
}

void mentions_add(struct machine *machine, struct mentions *mentions, const char *text)
{
    for (; (text = strstr(text, "lib")); text++)
        add_name(machine, mentions, text);
}

static bool is_word_character(char c)
{
    return is_digit(c) || c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
}

/* `at` is "lib". */
static void try_name(const struct scanner *s, const char *at)
{
    size_t length = 0;

    while (length < LONGEST && at[length] > ' ' && at[length] <= '~')
        length++;

    /* NVIDIA renames the private symbols of its archives to libcublas_HASH and the like. */
    size_t stem = strcspn(at, "_");

    if (memmem(at, length, ".so", strlen(".so")))
        add_name(s->machine, s->mentions, text_slice(s->machine->arena, at, length));
    else if (length > stem + HASH_LENGTH &&
             strspn(at + length - HASH_LENGTH, DIGITS "abcdef") >= HASH_LENGTH)
        vec_add(s->machine->arena, &s->mentions->linked_in,
                text_slice(s->machine->arena, at, stem));
}

/* `at` follows a NUL. A function's name has a capital letter. */
static void try_function(const struct scanner *s, const char *at)
{
    struct arena *arena = s->machine->arena;
    size_t length = 0;
    bool capital = false, known = false;

    for (const char *start = catalog_function_starts; *start; start += 2)
        known |= at[0] == start[0] && at[1] == start[1];
    for (; known && length < LONGEST && is_word_character(at[length]); length++)
        capital |= at[length] >= 'A' && at[length] <= 'Z';
    if (at[length] || length < SHORTEST_FUNCTION || !capital)
        return;

    void **slot = map_slot(arena, &s->mentions->functions, at);

    if (!*slot)
        vec_push(arena, &s->mentions->words, *slot = text_copy(arena, at));
}

/* One byte for two, so that one comparison tests both. A false match costs only time. */
static block key_of(block first, block second)
{
    return first + second + second;
}

/* True of a few other characters too, which again costs only time. */
static block is_letter_or_underscore(block text)
{
    return (block)((text & 0xc0) == 0x40);
}

static bool is_any_set(block flags)
{
    return ((block_halves)flags)[0] | ((block_halves)flags)[1];
}

static void scan(void *context, const char *window, size_t size)
{
    const struct scanner *s = context;

    for (const char *at = window, *end = window + size; at < end; at += sizeof(block)) {
        block before = *(const block *)(at - 1), here = *(const block *)at;
        block next = *(const block *)(at + 1), after = *(const block *)(at + 2);
        block library = (block)((here == 'l') & (next == 'i') & (after == 'b'));
        block word =
            (block)((before == 0) & is_letter_or_underscore(here) & is_letter_or_underscore(next));
        block key = key_of(here, next), known = {0};

        if (!is_any_set(library | word))
            continue;
        for (size_t i = 0; i < s->key_count; i++)
            known |= (block)(key == s->keys[i]);

        block_halves hits = (block_halves)(library | (word & known));

        for (size_t half = 0; half < 2; half++) {
            for (uint64_t bits = hits[half] & 0x0101010101010101; bits; bits &= bits - 1) {
                const char *hit = at + half * 8 + __builtin_ctzll(bits) / 8;

                if (hit < end && hit[0] == 'l' && hit[1] == 'i')
                    try_name(s, hit);
                if (hit < end && !hit[-1])
                    try_function(s, hit);
            }
        }
    }
}

static bool read_strings(struct machine *machine, const char *path, elf_strings_visitor *visit,
                         void *context)
{
    struct fs_source file;
    struct stat status;

    if (!fs_open(machine->arena, path, &status, &file))
        return false;
    if (!machine->window)
        machine->window = arena_take(machine->arena, ELF_STRINGS_BUFFER);
    elf_strings(&file, machine->window, visit, context);
    fs_close(machine->arena);
    return true;
}

const struct mentions *mentions_of(struct machine *machine, struct object *object)
{
    if (object->mentions)
        return object->mentions;

    struct object *file = object->loaded ? machine_valid_object(machine, object->path) : object;
    struct scanner s = {machine, arena_new(machine->arena, struct mentions)};

    s.keys = arena_take(machine->arena, strlen(catalog_function_starts) / 2 * sizeof(block));
    for (const char *start = catalog_function_starts; *start; start += 2)
        s.keys[s.key_count++] =
            key_of((block){0} + (uint8_t)start[0], (block){0} + (uint8_t)start[1]);
    if (file && file != object && elf_is_source(file->elf, object->elf))
        return object->mentions = mentions_of(machine, file);
    s.mentions->unknown = file != object || !read_strings(machine, file->path, scan, &s);
    return object->mentions = s.mentions;
}

size_t mentions_count(const struct mentions *mentions, const struct library *library)
{
    size_t count = 0;

    /* Thousands of words begin with "cu", and are asked about for each library. */
    list_each(pattern, table_text(library->exports)) {
        size_t literal = strcspn(pattern, "*?[\\");
        size_t last = literal && literal <= SHORTEST_FUNCTION ? literal - 1 : SHORTEST_FUNCTION - 1;

        vec_each(const char, word, &mentions->words)
            count += (!literal || word[last] == pattern[last]) && text_matches(pattern, word);
    }
    return count;
}

struct search {
    const char *text;
    bool found;
};

static void search_text(void *context, const char *window, size_t size)
{
    struct search *search = context;
    size_t length = strlen(search->text);

    search->found = search->found || memmem(window, size + length - 1, search->text, length);
}

bool mentions_text(struct machine *machine, const struct object *file, const char *text)
{
    struct search search = {text, false};

    read_strings(machine, file->path, search_text, &search);
    return search.found;
}
