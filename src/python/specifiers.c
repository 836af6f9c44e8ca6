#include "python/python.h"

static const char *without_wildcard(struct arena *arena, const char *version)
{
    return text_replace(arena, version, ".*", "");
}

/* The version at `text` if it has only numbers, perhaps with a final ".*"; else NULL. */
static const char *plain_version(struct arena *arena, const char *text, bool may_have_wildcard)
{
    size_t length = strspn(text, DIGITS ".");

    if (!is_digit(*text))
        return NULL;
    if (may_have_wildcard && text_after(text + length - 1, ".*"))
        length++;

    const char *version = text_slice(arena, text, length);

    /* A local version, as in 2.8.0+cu128, is a build of the same release. */
    if (!strchr(" +", text[length]) || text_ends(version, ".") || strstr(version, ".."))
        return NULL;
    return version;
}

const char *specifiers_read(struct arena *arena, const char *text)
{
    const char *extras_end = strchr(text, ']');
    struct vec items = text_split(arena, extras_end ? extras_end + 1 : text, ",()"), kept = {0};

    vec_each(const char, item, &items) {
        item += strspn(item, " ");

        const char *sign = text_slice(arena, item, strspn(item, "<>=!~"));
        const char *rest = item + strlen(sign);
        const char *version =
            plain_version(arena, rest + strspn(rest, " "), streq(sign, "==") || streq(sign, "!="));
        const char *last_dot = version ? strrchr(version, '.') : NULL;

        if (last_dot && streq(sign, "~="))
            vec_push(
                arena, &kept,
                text_format(arena, ">=%s,==%.*s.*", version, (int)(last_dot - version), version));
        else if (version && list_matches("==\0!=\0<\0<=\0>\0>=\0", sign))
            vec_push(arena, &kept, text_format(arena, "%s%s", sign, version));
    }
    return text_join(arena, &kept, ",");
}

static bool admits(struct arena *arena, const char *specifier, const char *version)
{
    const char *bound = without_wildcard(arena, specifier + strspn(specifier, "<>=!"));
    int order = version_compare(version, bound);
    bool equal = order == 0 || (text_ends(specifier, "*") && version_extends(version, bound));

    if (*specifier == '!')
        return !equal;
    if (equal)
        return specifier[1] == '=';
    return *specifier == (order < 0 ? '<' : '>');
}

bool specifiers_admit(struct arena *arena, const char *specifiers, const char *version)
{
    struct vec items = text_split(arena, specifiers, ",");

    vec_each(const char, specifier, &items)
        if (*specifier && !admits(arena, specifier, version))
            return false;
    return true;
}

const char *specifiers_combine(struct arena *arena, const char *a, const char *b)
{
    struct vec items = text_split(arena, text_format(arena, "%s,%s", a, b), ","), unique = {0};

    vec_each(const char, specifier, &items)
        if (*specifier)
            vec_add(arena, &unique, specifier);

    const char *both = text_join(arena, &unique, ",");
    bool possible = specifiers_admit(arena, both, "0");

    /* If any version fits, so does one of the bounds, or one just above it. */
    vec_each(const char, specifier, &unique) {
        const char *bound = without_wildcard(arena, specifier + strspn(specifier, "<>=!"));

        possible = possible || specifiers_admit(arena, both, bound) ||
                   specifiers_admit(arena, both, text_format(arena, "%s.0.0.0.1", bound));
    }
    return possible ? both : NULL;
}

const char *specifiers_pin(struct arena *arena, const char *specifiers)
{
    const char *pin = strstr(specifiers, "==");

    return pin ? text_slice(arena, pin + 2, strcspn(pin + 2, ",")) : NULL;
}
