#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static bool is_terminal(int fd)
{
    const char *term = getenv("TERM");

    return isatty(fd) && !(term && streq(term, "dumb"));
}

void output_line(struct cli *cli, enum colour colour, int width, const char *label,
                 const char *text)
{
    const char *no_colour = getenv("NO_COLOR");

    label = text_printable(cli->arena, label);
    if (colour && is_terminal(STDOUT_FILENO) && !(no_colour && *no_colour))
        printf("\033[%dm%-*s\033[0m", colour, width, label);
    else
        printf("%-*s", width, label);
    puts(text_printable(cli->arena, text));
}

void output_error(struct cli *cli, const char *format, ...)
{
    va_list arguments;

    output_progress(cli, NULL);
    (void)fputs("cudashim: ", stderr);
    va_start(arguments, format);
    (void)vfprintf(stderr, format, arguments);
    va_end(arguments);
    (void)fputc('\n', stderr);
}

void output_failure(struct cli *cli, const char *subject, int error)
{
    output_error(cli, "%s: %s", text_printable(cli->arena, subject), strerror(error));
}

void output_rule_errors(struct cli *cli)
{
    vec_each(const char, error, &machine_config(cli->machine)->errors)
        output_error(cli, "%s", text_printable(cli->arena, error));
}

bool output_ask_consent(struct cli *cli)
{
    char answer[16];

    if (cli->options & OPTION_YES)
        return true;
    if (!isatty(STDIN_FILENO)) {
        output_error(cli, "nothing was changed, as there is no terminal to ask on; add --yes");
        return false;
    }
    (void)fflush(stdout);
    (void)fputs("Go ahead? [y/N] ", stderr);

    const char *word = fgets(answer, sizeof(answer), stdin) ? answer : "";

    word = text_lower(cli->arena, text_trim(cli->arena, word, strcspn(word, "\r\n")));
    if (streq(word, "y") || streq(word, "yes"))
        return true;
    output_error(cli, "nothing more was changed");
    return false;
}

void output_progress(struct cli *cli, const char *text)
{
    enum {
        FIRST_MS = 500,
        EVERY_MS = 100
    };
    static long long due;
    static bool shown;
    struct timespec time;

    if (!text) {
        if (shown)
            (void)fputs("\r\033[K", stderr);
        shown = false;
        return;
    }
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);

    long long now = time.tv_sec * 1000LL + time.tv_nsec / 1000000;

    if (!due)
        due = now + FIRST_MS;
    if (now < due)
        return;
    due = now + EVERY_MS;
    shown = is_terminal(STDERR_FILENO);
    if (shown)
        (void)fprintf(stderr, "\r\033[Kreading %.60s", text_printable(cli->arena, path_base(text)));
}

json_t *output_string(struct cli *cli, const char *text)
{
    json_t *string = text && *text ? json_string(text) : json_null();

    if (string)
        return string;

    const char *ascii = "";

    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++)
        ascii = text_format(cli->arena, *c < 0x80 ? "%s%c" : "%s\\x%02x", ascii, *c);
    return json_string(ascii);
}

json_t *output_strings(struct cli *cli, const struct vec *texts)
{
    json_t *array = json_array();

    vec_each(const char, text, texts)
        json_array_append_new(array, output_string(cli, text));
    return array;
}

void output_json(struct cli *cli, json_t *document)
{
    if (!document)
        arena_fail(cli->arena, ENOMEM, NULL);
    json_dumpf(document, stdout, JSON_INDENT(2));
    putchar('\n');
    json_decref(document);
}
