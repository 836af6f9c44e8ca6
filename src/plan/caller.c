#include "plan/plan.h"

/* The name by which a file of an installed package is imported, or NULL. */
static const char *top_level(struct arena *arena, const char *path)
{
    const char *site = environment_site_of(arena, path);
    const char *below = site ? path_below(path, site) : NULL;

    return below ? text_slice(arena, below, strcspn(below, "/.")) : NULL;
}

struct caller caller_of(const struct situation *s, const struct edge *edge)
{
    const struct vec *programs = &s->process->programs;
    const struct script *script = s->request->script;
    struct object *needer = edge_needer(s, edge);
    struct caller caller = {.name = programs->n ? path_base(programs->at[programs->n - 1]) : NULL};

    if (needer && (edge->from || !list_matches(places_bridge, path_base(needer->path))))
        return (struct caller){needer, NULL, needer->path, path_base(needer->path)};
    if (!script || !script->files.n)
        return caller;
    caller.script = script;
    if (*(const char *)script->files.at[0] != '<') {
        caller.path = fs_absolute(s->arena, script->files.at[0]);
        caller.name = top_level(s->arena, caller.path);
        caller.name = caller.name ? caller.name : path_base(caller.path);
    }
    return caller;
}

/* What a rule's `caller` is matched against. */
static struct vec caller_names(const struct situation *s, const struct edge *edge)
{
    const struct object *needer = edge_needer(s, edge);
    struct caller caller = caller_of(s, edge);
    struct vec names = vec_of(s->arena, needer ? needer->path : NULL);

    if (!caller.path)
        return names;

    const struct package *package = packages_owner(s->machine->packages, caller.path);
    const char *module = top_level(s->arena, caller.path);

    vec_push(s->arena, &names, caller.path);
    if (module)
        vec_push(s->arena, &names, module);
    if (package)
        vec_push(s->arena, &names, package->name);
    return names;
}

const struct section *caller_rule(const struct situation *s, const struct edge *edge,
                                  const char *name)
{
    const struct config *config = machine_config(s->machine);
    struct vec callers = {0};

    vec_each(const struct section, rule, &config->rules)
        if (!callers.n && rule->values[KEY_CALLER] && text_matches(rule->name, name))
            callers = caller_names(s, edge);
    return config_match(s->arena, config, name, &s->process->programs, &callers);
}

void caller_add_source(struct machine *machine, struct mentions *mentions, const char *path)
{
    enum {
        LARGEST = 1 << 20,
        LONGEST_NAME = 64
    };
    struct fs_file file;

    if (*path == '<' || !fs_read(machine->arena, path, LARGEST, &file))
        return;
    for (const char *at = file.data; (at = strstr(at, "lib")); at++) {
        size_t length = strcspn(at, "\"' \n");

        if (at > file.data && (at[-1] == '"' || at[-1] == '\'') && at[length] != ' ' &&
            length < LONGEST_NAME)
            mentions_add(machine, mentions, text_slice(machine->arena, at, length));
    }
}

const struct mentions *caller_mentions(const struct situation *s, const struct caller *caller)
{
    if (caller->object)
        return mentions_of(s->machine, caller->object);

    struct mentions *mentions = arena_new(s->arena, struct mentions);

    if (!caller->script)
        return mentions;
    vec_each(const char, constant, &caller->script->constants)
        mentions_add(s->machine, mentions, constant);
    /* A module's own constants are not among those of its functions' frames. */
    vec_each(const char, path, &caller->script->files)
        caller_add_source(s->machine, mentions, path);
    return mentions;
}

struct vec caller_sonames(const struct situation *s, const struct caller *caller,
                          const struct library *library)
{
    struct vec names = {0}, sonames = {0};

    if (caller->object)
        vec_extend(s->arena, &names, &caller->object->elf->needed);
    vec_extend(s->arena, &names, &caller_mentions(s, caller)->names);
    vec_each(const char, text, &names) {
        const struct libname *name = catalog_name(s->machine, text);

        if (name->library == library && *name->version &&
            (catalog_releases(s->machine, name).n || catalog_is_future(name)))
            vec_add(s->arena, &sonames, name->soname);
    }
    return sonames;
}
