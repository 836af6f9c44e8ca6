#include "plan/planner.h"

/* How the caller came by the name. */
enum spelling {
    SPELT_LITERALLY,
    SPELT_FROM_PARTS, /* it composes the version; Python code without the literal is taken to */
    SPELT_ELSEWHERE,  /* native code without either, which passes on what it is given */
};

struct naming {
    enum spelling spelling;
    struct vec others; /* the library's other sonames that it shows */
};

/* A composed name shows in the bare versions, as in `for major in (11, 12)`. */
static void add_bare_versions(const struct situation *s, const struct script *script,
                              const struct library *library, struct vec *sonames)
{
    struct vec known = catalog_sonames(s->machine, library, ALL_CUDA_MAJORS);

    vec_each(const char, soname, &known)
        if (vec_has(&script->constants, catalog_name(s->machine, soname)->version))
            vec_add(s->arena, sonames, soname);
}

static struct naming read_naming(const struct situation *s, const struct caller *caller,
                                 const struct libname *name)
{
    const struct mentions *mentions = caller_mentions(s, caller);
    struct vec sonames = caller_sonames(s, caller, name->library);
    bool composes = mentions->unknown || vec_has(&mentions->composed, name->stem);
    struct naming naming = {composes || caller->script ? SPELT_FROM_PARTS : SPELT_ELSEWHERE, {0}};

    /* A message may hold the format, and in native code either may be what dlopen gets. */
    if (vec_has(&sonames, name->soname) && (caller->script || !composes))
        naming.spelling = SPELT_LITERALLY;
    else if (caller->script)
        add_bare_versions(s, caller->script, name->library, &sonames);
    vec_each(const char, soname, &sonames)
        if (!streq(soname, name->soname))
            vec_push(s->arena, &naming.others, soname);
    return naming;
}

/* Whether Python code has the path of a file to fall back on. */
static bool names_own_copy(const struct situation *s, const struct script *script,
                           const struct libname *name)
{
    vec_each(const char, constant, &script->constants)
        if (*constant == '/' && text_after(path_base(constant), name->stem) &&
            catalog_name(s->machine, constant)->library == name->library &&
            machine_valid_object(s->machine, constant) &&
            !loader_loaded(s->process, constant, false))
            return true;
    return false;
}

static bool overlap(const struct vec *a, const struct vec *b)
{
    vec_each(const char, item, a)
        if (vec_has(b, item))
            return true;
    return false;
}

static struct vec without(struct arena *arena, struct vec sonames, const char *soname)
{
    struct vec rest = {0};

    vec_each(const char, other, &sonames)
        if (!streq(other, soname))
            vec_push(arena, &rest, other);
    return rest;
}

static bool all_older(const struct situation *s, const struct vec *sonames,
                      const struct libname *name)
{
    vec_each(const char, soname, sonames)
        if (version_compare(catalog_name(s->machine, soname)->version, name->version) > 0)
            return false;
    return true;
}

enum reach probe_reach(const struct situation *s, const struct edge *edge,
                       const struct libname *name)
{
    struct caller caller = caller_of(s, edge);
    struct naming naming = {0};

    if (s->request->direct)
        return REACH_EVERYWHERE;
    /* cuDNN tries .so.9.1.0 and .so.9.1 on its way to .so.9. */
    if (catalog_is_file_name(name))
        return loader_loadable(s->machine, s->process, &s->request->dirs, name->soname)
                   ? REACH_NOWHERE
                   : REACH_EVERYWHERE;
    /* Do the cheaper test first: for Python code, reading its names; else, searching for files. */
    if (caller.script) {
        if (names_own_copy(s, caller.script, name))
            return REACH_NOWHERE;
        naming = read_naming(s, &caller, name);
        if (naming.spelling == SPELT_LITERALLY && !naming.others.n)
            return REACH_EVERYWHERE;
    }

    /* The other majors that it can come by: through glibc, or by looking in CUDA_HOME itself. */
    struct vec loadable = without(s->arena, evidence_loadable(s, name->library), name->soname);
    struct vec own = without(s->arena, evidence_selected(s, name->library), name->soname);

    vec_extend(s->arena, &own, &loadable);
    if (!own.n)
        return REACH_EVERYWHERE;
    if (!caller.script)
        naming = read_naming(s, &caller, name);
    if (overlap(&naming.others, &loadable) ||
        (loadable.n && naming.spelling == SPELT_FROM_PARTS &&
         (!caller.script || caller.script->unreadable || naming.others.n)))
        return REACH_NOWHERE;
    if (overlap(&naming.others, &own) || naming.spelling == SPELT_FROM_PARTS ||
        (naming.spelling == SPELT_ELSEWHERE && all_older(s, &own, name)))
        return REACH_SELECTED;
    return REACH_EVERYWHERE;
}

bool probe_goes_on_to(const struct situation *s, const struct edge *edge,
                      const struct libname *other)
{
    struct caller caller = caller_of(s, edge);

    if (edge->from || s->request->direct)
        return false;

    struct naming naming = read_naming(s, &caller, catalog_name(s->machine, edge->name));

    return vec_has(&naming.others, other->soname);
}
