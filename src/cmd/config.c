#include "cli/cli.h"

static bool same_scope(struct arena *arena, const struct section *a, const struct section *b)
{
    for (enum config_key key = KEY_PROGRAM; key <= KEY_CALLER; key++)
        if (!streq(text_join(arena, config_list(a, key), "\n"),
                   text_join(arena, config_list(b, key), "\n")))
            return false;
    return streq(a->name, b->name);
}

/* Rules for one name and scope become one, where no rule between them could change the result. */
static struct vec merged_rules(struct arena *arena, const struct config *config)
{
    struct vec rules = {0};
    struct map mergeable = {0};

    vec_each(const struct section, rule, &config->rules) {
        struct section *earlier = map_get(&mergeable, rule->name);

        if (earlier && same_scope(arena, earlier, rule)) {
            config_merge(earlier, rule);
            continue;
        }
        if (strpbrk(rule->name, "*?["))
            mergeable = (struct map){0};
        earlier = memcpy(arena_new(arena, struct section), rule, sizeof(*rule));
        vec_push(arena, &rules, earlier);
        if (!strpbrk(rule->name, "*?["))
            *map_slot(arena, &mergeable, rule->name) = earlier;
    }
    return rules;
}

/* A key's items, given or by default; NULL if it has neither. */
static const struct vec *items_of(struct arena *arena, const struct section *section,
                                  enum config_key key)
{
    struct vec *items = arena_new(arena, struct vec);
    bool settings = !section->name;

    if (section->values[key])
        return &section->values[key]->items;
    if (!settings || key >= KEY_FIRST_OF_RULE)
        return NULL;
    if (config_text(section, key))
        vec_push(arena, items, config_text(section, key));
    return items;
}

static const char *origin_of(struct arena *arena, const struct section *section,
                             enum config_key key)
{
    return section->values[key] ? config_origin(arena, section->values[key]) : "default";
}

/* In the syntax of a rule file, so that the output is one. */
static void print_section(struct cli *cli, const struct section *section)
{
    struct arena *arena = cli->arena;

    output_line(cli, COLOUR_BOLD, 0,
                text_format(arena, "[%s]", section->name ? section->name : "cudashim"), "");
    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        const struct vec *items = items_of(arena, section, key);
        struct vec quoted = {0};

        if (!items)
            continue;
        vec_each(const char, item, items) {
            const char *quote = strchr(item, '"') ? "'" : "\"";

            if (!strpbrk(item, ",:;#'\" "))
                quote = "";
            vec_push(arena, &quoted, text_format(arena, "%s%s%s", quote, item, quote));
        }
        output_line(
            cli, COLOUR_PLAIN, 44,
            text_format(arena, "%s = %s", config_key_name(key), text_join(arena, &quoted, ", ")),
            text_format(arena, " ; %s", origin_of(arena, section, key)));
    }
}

static json_t *section_json(struct cli *cli, const struct section *section)
{
    json_t *keys = json_object();

    for (enum config_key key = 0; key < KEY_COUNT; key++) {
        const struct vec *items = items_of(cli->arena, section, key);

        if (items)
            json_object_set_new(keys, config_key_name(key),
                                json_pack("{s:o, s:o}", "values", output_strings(cli, items),
                                          "origin",
                                          output_string(cli, origin_of(cli->arena, section, key))));
    }
    return keys;
}

static void print_json(struct cli *cli, const struct config *config, const struct vec *rules)
{
    json_t *list = json_array();

    vec_each(const struct section, rule, rules)
        json_array_append_new(list, json_pack("{s:o, s:o}", "name", output_string(cli, rule->name),
                                              "keys", section_json(cli, rule)));
    output_json(cli, json_pack("{s:o, s:o, s:o, s:o}", "files", output_strings(cli, &config->files),
                               "settings", section_json(cli, &config->settings), "rules", list,
                               "errors", output_strings(cli, &config->errors)));
}

static int show_config(struct cli *cli)
{
    const struct config *config = machine_config(cli->machine);
    struct vec rules = merged_rules(cli->arena, config);

    if (cli->options & OPTION_JSON) {
        print_json(cli, config, &rules);
    } else {
        print_section(cli, &config->settings);
        vec_each(const struct section, rule, &rules) {
            putchar('\n');
            print_section(cli, rule);
        }
        (void)fflush(stdout);
        output_rule_errors(cli);
    }
    return config->errors.n ? EXIT_BROKEN : EXIT_FINE;
}

const struct command command_config = {
    .name = "config",
    .usage = "[--json]",
    .summary = "Validate the rules and print them merged, each with its origin",
    .help = "Rules are read from /usr/lib/cudashim.d, /etc/cudashim.d and ~/.config/cudashim.d, or "
            "from\n"
            "the files and directories in CUDASHIM_CONFIG. See man cudashim.d.\n\n"
            "  --json  report for programs\n\n"
            "Example:\n"
            "  CUDASHIM_CONFIG=./site.conf cudashim config\n",
    .options = OPTION_JSON,
    .run = show_config,
};
