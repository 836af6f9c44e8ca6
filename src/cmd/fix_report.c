#include "cmd/cmd.h"

#define LICENCE "https://docs.nvidia.com/cuda/eula/"

/* The download's size as text, or NULL. */
static const char *megabytes(struct cli *cli, const struct wheel *wheel)
{
    const char *key =
        text_format(cli->arena, "%s=", catalog_package(cli->arena, wheel->requirement));

    list_each(item, table_sizes)
        if (text_after(item, key))
            return text_after(item, key);
    return NULL;
}

void fix_show(const struct fixer *f, const struct vec *wheels)
{
    struct cli *cli = f->cli;
    /* With --json, standard output is for the report alone. */
    FILE *to = cli->options & OPTION_JSON ? stderr : stdout;

    if (wheels->n)
        (void)fprintf(to, "To fetch into %s:\n", text_printable(cli->arena, f->store.files));
    vec_each(const struct wheel, wheel, wheels) {
        const char *size = megabytes(cli, wheel);

        (void)fprintf(to, "  %-40s %-18s %s %s\n", wheel->requirement,
                      size ? text_format(cli->arena, "about %s MB", size) : "size unknown",
                      wheel->soname ? "for" : "by", wheel->soname ? wheel->soname : "the lock");
    }
    if (wheels->n)
        (void)fputs("These are NVIDIA's, under its licence: " LICENCE "\n"
                    "No installed package is changed.\n",
                    to);
    if (f->enables)
        (void)fprintf(to, "To write, so that this environment's Python has the shim:\n  %s\n",
                      text_printable(cli->arena, pth_path(cli, f->site)));
    (void)fputc('\n', to);
    (void)fflush(to);
}

void fix_report(const struct fixer *f)
{
    static const char *const words[] = {[WHEEL_PLANNED] = "planned",
                                        [WHEEL_INSTALLED] = "installed",
                                        [WHEEL_FAILED] = "failed",
                                        [WHEEL_INTERRUPTED] = "failed"};
    struct cli *cli = f->cli;

    if (!(cli->options & OPTION_JSON)) {
        print_text(cli, f->examination);
        return;
    }

    json_t *document = print_json(cli, f->examination), *wheels = json_array();

    vec_each(const struct wheel, wheel, &f->wheels) {
        const char *size = megabytes(cli, wheel);

        json_array_append_new(
            wheels, json_pack("{s:s, s:o, s:o, s:o, s:s}", "requirement", wheel->requirement, "for",
                              output_string(cli, wheel->soname), "megabytes",
                              size ? json_loads(size, JSON_DECODE_ANY, NULL) : json_null(), "path",
                              output_string(cli, wheel->dir), "status", words[wheel->status]));
    }
    json_object_set_new(document, "wheels", wheels);
    json_object_set_new(document, "enabled", json_boolean(f->enabled));
    output_json(cli, document);
}
