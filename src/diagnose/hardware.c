#include "diagnose/diagnose.h"

#include <unistd.h>

/* Takes "8.6", and the compiler's "sm_86" and "86". NULL if it is none of those. */
static struct gpu *read_gpu(struct cli *cli, const char *text)
{
    enum {
        LOWEST = 20,
        HIGHEST = 999
    };
    const char *word = text_trim(cli->arena, text, strlen(text));
    const char *digits = text_after(word, "sm_") ? word + strlen("sm_") : word;

    if (text_matches("*.[0-9]", digits))
        digits = text_format(cli->arena, "%.*s%s", (int)strlen(digits) - 2, digits,
                             strrchr(digits, '.') + 1);
    if (!text_made_of(digits, DIGITS) || version_major(digits) < LOWEST ||
        version_major(digits) > HIGHEST)
        return NULL;
    return arena_make(cli->arena, struct gpu, version_major(digits));
}

/* Under WSL, and in sandboxes that hide /sys, only the driver's own tool knows. */
static void ask_driver(struct cli *cli)
{
    enum {
        SECONDS = 3
    };
    const char *tool = cli_which(cli, "nvidia-smi");
    struct child child = {
        vec_of(cli->arena, tool ? tool : path_join(cli->arena, places_wsl, "nvidia-smi")),
        .captured = STDOUT_FILENO, .seconds = SECONDS};

    if (access(child.words.at[0], X_OK) != 0)
        return;
    vec_add_list(cli->arena, &child.words,
                 "--query-gpu=driver_version,compute_cap,name\0--format=csv,noheader\0");

    struct child_result result = child_run(cli, &child);
    struct vec lines = text_split(cli->arena, result.succeeded ? result.text : NULL, "\r\n");

    vec_each(const char, line, &lines) {
        struct vec fields = text_split(cli->arena, line, ",");

        if (fields.n < 3 || !text_made_of(fields.at[0], DIGITS ".") ||
            !provenance_is_driver_version(fields.at[0]))
            continue;

        struct gpu *gpu = read_gpu(cli, fields.at[1]);

        gpu = gpu ? gpu : arena_new(cli->arena, struct gpu);
        gpu->consumer = strstr(line, "GeForce") || strstr(line, "TITAN");
        vec_push(cli->arena, &cli->gpus, gpu);
        cli->reported_driver = fields.at[0];
    }
}

bool hardware_settle(struct cli *cli)
{
    struct vec named = text_split(cli->arena, cli->gpu, ",;");

    if (cli->hardware_known)
        return true;
    cli->hardware_known = true;
    if (cli->driver &&
        (!text_made_of(cli->driver, DIGITS ".") || version_major(cli->driver) < 100)) {
        output_error(cli, "--driver takes the driver's version, such as 580 or 570.133.07, not %s",
                     text_quote(cli->arena, cli->driver));
        return false;
    }
    vec_each(const char, word, &named)
        vec_push(cli->arena, &cli->gpus, read_gpu(cli, word));
    if (cli->gpu && (!named.n || vec_holds(&cli->gpus, NULL))) {
        output_error(cli, "--gpu takes compute capabilities, such as 8.6,9.0, not %s",
                     text_quote(cli->arena, cli->gpu));
        return false;
    }
    if (!cli->driver && !cli->gpu && !gpus_of(cli->machine)->n)
        ask_driver(cli);
    context_assume_hardware(cli);
    return true;
}

struct vec hardware_gpu_names(struct cli *cli)
{
    struct vec names = {0};

    vec_each(const struct gpu, gpu, gpus_of(cli->machine))
        vec_add(cli->arena, &names,
                gpu->capability ? text_format(cli->arena, "sm_%u", gpu->capability) : "unknown");
    return names;
}
