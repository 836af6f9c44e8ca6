/* Environment markers, as in `nvidia-nccl-cu12; platform_machine == "x86_64"`. */
#include "python/python.h"

enum {
    MOST_NESTING = 16
};

struct marker {
    struct arena *arena;
    const char *at;
    const char *python;
    bool with_extras;
    unsigned nesting;
};

static bool take(struct marker *m, const char *token)
{
    const char *rest = text_after(m->at + strspn(m->at, " \t"), token);

    if (rest)
        m->at = rest;
    return rest;
}

static const char *take_span(struct marker *m, const char *characters)
{
    const char *begin = m->at + strspn(m->at, " \t");

    m->at = begin + strspn(begin, characters);
    return text_slice(m->arena, begin, (size_t)(m->at - begin));
}

/* A quoted string, or a variable's value: NULL if that is unknown, and "" for `extra`. */
static const char *take_value(struct marker *m)
{
    const char *values = "platform_machine=" ELF_ARCH "\0sys_platform=linux\0"
                         "platform_system=Linux\0os_name=posix\0extra=\0";

    if (take(m, "\"") || take(m, "'")) {
        const char *begin = m->at, *end = strchrnul(begin, begin[-1]);

        m->at = *end ? end + 1 : end;
        return text_slice(m->arena, begin, (size_t)(end - begin));
    }

    const char *name = text_format(m->arena, "%s=", take_span(m, LETTERS "_."));

    list_each(value, values)
        if (text_after(value, name))
            return m->with_extras && streq(name, "extra=") ? NULL : text_after(value, name);
    return streq(name, "python_version=") || streq(name, "python_full_version=") ? m->python : NULL;
}

static bool take_alternatives(struct marker *m);

static bool take_comparison(struct marker *m)
{
    if (m->nesting < MOST_NESTING && take(m, "(")) {
        m->nesting++;

        bool holds = take_alternatives(m);

        m->nesting--;
        take(m, ")");
        return holds;
    }

    const char *left = take_value(m);
    bool negated = take(m, "not"), contains = take(m, "in");
    const char *sign = take_span(m, "<>=!~"), *right = take_value(m);

    if (!left || !right)
        return true;
    if (contains)
        return (*left && strstr(right, left)) != negated;
    if (is_digit(*left) && is_digit(*right))
        return specifiers_admit(
            m->arena, specifiers_read(m->arena, text_format(m->arena, "%s%s", sign, right)), left);
    return streq(left, right) != streq(sign, "!=");
}

static bool take_alternatives(struct marker *m)
{
    bool any = false;

    do {
        bool all = take_comparison(m);

        while (take(m, "and"))
            all &= take_comparison(m);
        any |= all;
    } while (take(m, "or"));
    return any;
}

bool markers_hold(struct arena *arena, const char *text, const char *python, bool with_extras)
{
    return take_alternatives(&(struct marker){arena, text, python, with_extras});
}
