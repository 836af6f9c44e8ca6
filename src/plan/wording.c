#include "plan/wording.h"

#include <stdlib.h>

#include "base/text.h"
#include "search/environment.h"

/* As a shell word. */
static const char *rule_dir(void)
{
    return environment_dir("XDG_CONFIG_HOME") ? "\"$XDG_CONFIG_HOME\"/cudashim.d"
                                              : "~/.config/cudashim.d";
}

/* `arguments` are shell words. */
static const char *install(struct arena *arena, const struct installer *installer,
                           const char *arguments)
{
    const char *python = installer->python ? text_quote(arena, installer->python) : NULL;

    if (installer->conda)
        return text_format(arena, "conda install %s -c conda-forge -p %s", arguments,
                           text_quote(arena, installer->conda));
    if (installer->kind == INSTALLER_UV)
        return text_format(arena, "uv pip install %s --python %s", arguments, python);
    if (installer->kind == INSTALLER_OUTSIDE_PIP)
        return text_format(arena, "PIP_PYTHON=%s pip install %s", python, arguments);
    return text_format(arena, "%s%spip install %s", python ? python : "", python ? " -m " : "",
                       arguments);
}

static bool shares_command(const struct remedy *remedy)
{
    return remedy->kind == REMEDY_REPLACE ||
           (remedy->kind == REMEDY_FETCH &&
            (remedy->installer.conda || (!remedy->fetch.aside && !remedy->fetch.reinstall)));
}

static void add_arguments(struct arena *arena, const struct remedy *remedy, struct vec *words)
{
    struct vec own = text_split(arena,
                                remedy->kind == REMEDY_REPLACE ? remedy->value
                                : remedy->installer.conda      ? remedy->fetch.conda
                                                               : remedy->fetch.requirement,
                                " ");

    vec_each(const char, word, &own)
        vec_add(arena, words, text_quote(arena, word));
}

/* With the host's own release among the requirements, the installer cannot replace it. */
static const char *shared_install(struct arena *arena, const struct remedy *remedy,
                                  const struct vec *remedies)
{
    const char *installer = install(arena, &remedy->installer, "");
    struct vec words = {0}, kept = {0};

    if (remedy->kind == REMEDY_REPLACE && !remedy->installer.conda)
        vec_push(arena, &words, "--upgrade");
    vec_each(const struct remedy, other, remedies) {
        if (other->kind != remedy->kind || !shares_command(other) ||
            !streq(install(arena, &other->installer, ""), installer))
            continue;
        add_arguments(arena, other, &words);
        if (other->keep)
            vec_add(arena, &kept, text_quote(arena, other->keep));
    }
    vec_extend(arena, &words, &kept);
    return install(arena, &remedy->installer, text_join(arena, &words, " "));
}

static const char *single_install(struct arena *arena, const struct remedy *remedy)
{
    const struct fetch *fetch = &remedy->fetch;
    const char *requirement = text_quote(arena, fetch->requirement);

    return install(arena, &remedy->installer,
                   fetch->aside
                       ? text_format(arena, "%s --no-deps --upgrade --target %s", requirement,
                                     text_quote(arena, fetch->aside))
                       : text_format(arena, "%s --no-deps --force-reinstall", requirement));
}

static const char *preload(struct arena *arena, const char *path)
{
    const char *others = secure_getenv("LD_PRELOAD");

    return text_format(arena, "export LD_PRELOAD=%s%s", text_quote(arena, path),
                       others && *others ? "\":$LD_PRELOAD\"" : "");
}

static bool has_few_programs(const struct vec *remedies)
{
    enum {
        MOST_NAMED = 4
    };
    size_t count = 0;

    vec_each(const struct remedy, remedy, remedies)
        if (remedy->kind == REMEDY_RUN && ++count > MOST_NAMED)
            return false;
    return true;
}

static const char *command(struct arena *arena, const struct remedy *remedy,
                           const struct vec *remedies, const char *cudashim)
{
    const char *name = remedy->name ? text_quote(arena, remedy->name) : NULL;
    const char *value = remedy->value ? text_quote(arena, remedy->value) : NULL;

    switch (remedy->kind) {
    case REMEDY_FETCH:
    case REMEDY_REPLACE:
        return shares_command(remedy) ? shared_install(arena, remedy, remedies)
                                      : single_install(arena, remedy);
    case REMEDY_OTHER_BUILD:
        return text_format(arena, "# replace %s with its build for %s", name, remedy->value);
    case REMEDY_RULE:
        return text_format(arena, "%smkdir -p %s && printf '%%s\\n' %s %s >> %s/local.conf",
                           remedy->alternative ? "# or allow the substitute: " : "", rule_dir(),
                           text_quote(arena, text_format(arena, "[%s]", remedy->name)), value,
                           rule_dir());
    case REMEDY_DRIVER:
        return value ? text_format(arena,
                                   "# update the NVIDIA driver to %s or newer, or install builds "
                                   "for an older CUDA",
                                   value)
                     : "# install builds for an older CUDA, as this GPU is too old for any other";
    case REMEDY_CAPABILITY:
        return text_format(arena, "# start the container with NVIDIA_DRIVER_CAPABILITIES=%s",
                           value);
    case REMEDY_LIBRARY_PATH:
        return *remedy->value ? text_format(arena, "export LD_LIBRARY_PATH=%s", value)
                              : "unset LD_LIBRARY_PATH";
    case REMEDY_UNLIST:
        return text_format(arena, "# take %s off the loader's path (ld.so.conf or RPATH)", name);
    case REMEDY_LOAD_FIRST:
    case REMEDY_SHIM:
        return preload(arena, remedy->name);
    case REMEDY_STACK:
        return "export GLIBC_TUNABLES=glibc.rtld.execstack=2${GLIBC_TUNABLES:+:$GLIBC_TUNABLES}";
    case REMEDY_LINK:
        return text_format(arena, "%s link %s %s && ldconfig", cudashim, name,
                           value ? value : "PROGRAM");
    case REMEDY_RUN:
        break;
    }
    return text_format(arena, "%s run -- %s", cudashim,
                       name && has_few_programs(remedies) ? name : "COMMAND");
}

struct vec wording_commands(struct arena *arena, const struct vec *remedies, const char *cudashim)
{
    struct vec lines = {0};

    /* In the order of the kinds, which is the order in which to do them. */
    for (enum remedy_kind kind = 0; kind <= REMEDY_RUN; kind++)
        vec_each(const struct remedy, remedy, remedies)
            if (remedy->kind == kind)
                vec_add(arena, &lines, command(arena, remedy, remedies, cudashim));
    return lines;
}

const char *wording_advice(struct arena *arena, const struct vec *remedies)
{
    struct vec clauses = vec_of(arena, ""), others = {0}, commands = {0};
    bool alternative = false;

    vec_each(const struct remedy, remedy, remedies) {
        alternative |= remedy->alternative;
        if (remedy->kind == REMEDY_RULE)
            vec_add(arena, &clauses,
                    text_format(arena,
                                "to allow it, put the lines \"[%s]\" and \"%s\" in %s/local.conf",
                                remedy->name, remedy->value, rule_dir()));
        else
            vec_push(arena, &others, remedy);
    }

    struct vec lines = wording_commands(arena, &others, "cudashim");

    vec_each(const char, line, &lines)
        vec_push(arena, *line == '#' ? &clauses : &commands, *line == '#' ? line + 2 : line);
    /* The commands come last, where they are easy to copy. */
    if (commands.n)
        vec_push(arena, &clauses,
                 text_format(arena, "%stry: %s", alternative ? "or " : "",
                             text_join(arena, &commands, " && ")));
    return text_join(arena, &clauses, "; ");
}
