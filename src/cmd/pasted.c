#include "cmd/cmd.h"

#define BLANKS " \t\r\n"
#define PUNCTUATION "\"'`,:;(){}[]<>="

/* The name of a library that `word` is, or asks the linker for; or NULL. */
static const char *library_in(struct cli *cli, const char *word)
{
    char *name = text_after(word, "-l") ? text_format(cli->arena, "lib%s.so", word + strlen("-l"))
                                        : text_copy(cli->arena, word);
    size_t length = strlen(name);

    while (length && name[length - 1] == '.')
        name[--length] = '\0';

    const struct libname *parts = catalog_name(cli->machine, name);

    if (streq(parts->stem, parts->full))
        return NULL;
    /* Programs list the names that they tried, and the soname is the one that matters. */
    return parts->library && !strchr(name, '/') && catalog_is_file_name(parts) ? parts->soname
                                                                               : name;
}

static struct vec libraries_in(struct cli *cli, const char *text)
{
    /* Terminals and web pages curl the quotes. */
    static const char curled[][4] = {"\u2018", "\u2019", "\u201c", "\u201d", "\u00a0"};
    struct vec libraries = {0};

    for (size_t i = 0; i < ARRAY_SIZE(curled); i++)
        text = text_replace(cli->arena, text, curled[i], " ");

    struct vec words = text_split(cli->arena, text, BLANKS PUNCTUATION);

    vec_each(const char, word, &words) {
        const char *name = library_in(cli, word);

        if (name)
            vec_push(cli->arena, &libraries, name);
    }
    return libraries;
}

/* Undoes what terminals and JSON logs do to a message. */
static const char *plain(struct arena *arena, const char *text)
{
    list_each(escape, "\\u001b\0\\x1b\0\\033\0")
        text = text_replace(arena, text, escape, "\033");
    list_each(escape, "\\n\0\\r\0\\t\0\\\"\0")
        text = text_replace(arena, text, escape, " ");

    struct vec pieces = text_split(arena, text_replace(arena, text, "\\/", "/"), "\033");

    for (size_t i = 1; i < pieces.n; i++) {
        char *rest = (char *)pieces.at[i] + strspn(pieces.at[i], "[;?" DIGITS);

        pieces.at[i] = rest + (*rest != '\0');
    }
    return text_join(arena, &pieces, "");
}

const char *pasted_name(struct cli *cli, const char *text)
{
    if (!strpbrk(text, " \t") || fs_exists(cli->arena, text) ||
        (*text == '/' && !strstr(text, ": ")))
        return text;

    text = plain(cli->arena, text);

    const char *linker = strstr(text, "cannot find -l");
    const char *glibc = strstr(text, ": cannot open shared object");

    glibc = glibc ? glibc : strstr(text, " => not found");

    struct vec before =
        libraries_in(cli, text_slice(cli->arena, text, glibc ? (size_t)(glibc - text) : 0));
    struct vec all = libraries_in(cli, linker ? linker : text);

    /* The module that failed may lack more than the one library that glibc names. */
    vec_each(const char, name, &all)
        if (*name == '/' && machine_valid_object(cli->machine, name) &&
            (!catalog_name(cli->machine, name)->library || strstr(text, "undefined symbol")))
            return name;
    if (before.n)
        return before.at[before.n - 1];
    vec_each(const char, name, &all)
        if (catalog_name(cli->machine, name)->library)
            return *name == '/' ? path_base(name) : name;
    return all.n ? all.at[0] : NULL;
}
