/* What would go wrong if the closure were loaded as it stands. */
#include "base/text.h"
#include "plan/planner.h"
#include "search/package.h"

const char *problems_too_old(struct planner *p, const struct section *rule, struct object *object,
                             bool sure)
{
    const char *minimum = config_text(rule, KEY_MIN_VERSION);

    if (!minimum)
        return NULL;

    const char *version = package_version(p->machine, object);
    const char *major = object_name(p->machine, object)->version;
    const char *origin = config_origin(p->arena, rule->values[KEY_MIN_VERSION]);

    if (version_compare(*version ? version : major, minimum) >= 0)
        return NULL;
    if (*version || (*major && version_major(major) < version_major(minimum)))
        return text_format(p->arena, "is version %s, below min_version %s at %s",
                           *version ? version : major, minimum, origin);
    return sure ? NULL
                : text_format(p->arena, "is of unknown version, so min_version %s at %s is not met",
                              minimum, origin);
}

/* Whether anything that will be in the process, other than `except`, defines the import. */
static bool defined(struct planner *p, const struct elf_symbol *import, const struct object *except)
{
    const char *version = import->version ? import->version->name : NULL;

    vec_each(const struct node, node, &p->closure->nodes)
        if (node->object != except && elf_find(node->object->elf, import->name, version))
            return true;
    vec_each(const struct object, object, &p->snapshot->loaded)
        if (object != except && elf_find(object->elf, import->name, version))
            return true;
    vec_each(const struct object, object, &p->snapshot->preloaded)
        if (elf_find(object->elf, import->name, version))
            return true;
    return false;
}

static const char *lacking_version(struct planner *p, const struct edge *edge)
{
    struct elf *provider = edge->to->object->elf;
    const char *added = edge->step ? edge->step->version : NULL;
    const struct vec *versions = elf_versions(edge->from->object->elf);

    vec_each(const struct elf_version, version, versions) {
        if (!version->file || version->weak || !streq(version->file, edge->name) ||
            (added && streq(version->name, added)) || elf_defines_version(provider, version->name))
            continue;
        /* glibc only warns about a library with no versions at all, but an alias has some. */
        if (elf_defines_version(provider, NULL) || (edge->step && step_needs_alias(edge->step)))
            return text_format(p->arena, "lacks symbol version %s", version->name);
    }
    return NULL;
}

/* Whether the provider, through the step's alias if it has one, would satisfy the import. */
static bool provides(const struct edge *edge, const struct elf_symbol *import)
{
    struct elf *provider = edge->to->object->elf;
    const char *version = import->version ? import->version->name : NULL;
    const char *added = edge->step ? edge->step->version : NULL;

    if (elf_find(provider, import->name, version))
        return true;
    if (!version || !added || !streq(version, added))
        return false;

    const Elf64_Sym *symbol = elf_find(provider, import->name, NULL);

    return symbol && alias_can_jump(symbol);
}

static bool concerns(const struct edge *edge, const struct library *library,
                     const struct elf_symbol *import)
{
    const struct abi_pair *pair = edge->step ? edge->step->pair : NULL;

    if (import->version)
        return import->version->file && streq(import->version->file, edge->name);
    return (library && library->exports && text_matches(library->exports, import->name)) ||
           (pair &&
            (vec_has(&pair->changed, import->name) || vec_has(&pair->removed, import->name)));
}

static const char *some_of(struct planner *p, const char *verb, struct vec *names)
{
    enum {
        SHOWN = 3
    };
    size_t count = names->n;

    vec_sort(names);
    names->n = count < SHOWN ? count : SHOWN;
    return text_format(p->arena, "%s %s%s", verb, text_join(p->arena, names, ", "),
                       count > SHOWN ? text_format(p->arena, " and %zu more", count - SHOWN) : "");
}

static const char *lacking_imports(struct planner *p, const struct edge *edge,
                                   const struct library *library)
{
    const struct abi_pair *pair = edge->step ? edge->step->pair : NULL;
    const struct vec *imports = object_imports(p->machine, edge->from->object);
    struct vec changed = {0}, lacking = {0};

    vec_each(const struct elf_symbol, import, imports) {
        if (!concerns(edge, library, import))
            continue;
        if (pair && vec_has(&pair->changed, import->name))
            vec_push(p->arena, &changed, import->name);
        else if (!provides(edge, import) && !defined(p, import, edge->to->object))
            vec_push(p->arena, &lacking, import->name);
    }

    const char *a = changed.n ? some_of(p, "has changed", &changed) : NULL;
    const char *b = lacking.n ? some_of(p, "lacks", &lacking) : NULL;

    if (!a && !b)
        return NULL;
    return text_format(p->arena, "%s%s%s, which %s imports", a ? a : "", a && b ? ", and " : "",
                       b ? b : "", path_base(edge->from->object->path));
}

static const char *lacking(struct planner *p, const struct edge *edge)
{
    if (!edge->from || edge->part)
        return NULL;

    const char *text = lacking_version(p, edge);

    /* A lazy load that glibc would complete is left alone, whatever it may call later. */
    if (text || (p->snapshot->lazy && !p->snapshot->failed && !p->plan->steps.n))
        return text;

    const struct library *library = catalog_name(&p->machine->catalog, edge->name)->library;

    return library || edge->step ? lacking_imports(p, edge, library) : NULL;
}

static const char *below_minimum(struct planner *p, const struct edge *edge)
{
    if (!p->snapshot->enforce || edge->step || !machine_config(p->machine)->rules.n)
        return NULL;
    return problems_too_old(p, plan_rule(p, edge->name, edge_needer(p->snapshot, edge)),
                            edge->to->object, true);
}

/* What glibc picks for the program is its own affair; what it picks for our choice is ours. */
static bool is_stranger(struct planner *p, const struct edge *edge)
{
    return edge->from && edge->from->supplied && !edge->step && !edge->to->object->loaded &&
           !edge->to->via->step && edge_joins_siblings(p->machine, edge) &&
           !package_shared(p->machine, edge->from->object, edge->to->object);
}

static bool check_found(struct planner *p, const struct edge *edge, struct problem *problem)
{
    if (edge->to && edge->to->depth > PLAN_MAX_DEPTH)
        *problem =
            (struct problem){PROBLEM_LIMIT, edge, "is past the limit of 64 levels of dependencies"};
    else if (edge->unloadable)
        *problem = (struct problem){PROBLEM_UNLOADABLE, edge,
                                    text_format(p->arena, "is %s",
                                                edge->unloadable->status
                                                    ? elf_status_text(edge->unloadable->status)
                                                    : "an executable")};
    else if (!edge->to)
        *problem = (struct problem){PROBLEM_MISSING, edge, NULL};
    else
        return false;
    return true;
}

static bool check_fit(struct planner *p, const struct edge *edge, struct problem *problem)
{
    if (!edge->to)
        return false;

    const char *text;

    if ((text = lacking(p, edge)))
        *problem = (struct problem){PROBLEM_LACKING, edge, text};
    else if ((text = below_minimum(p, edge)))
        *problem = (struct problem){PROBLEM_TOO_OLD, edge, text};
    else if (is_stranger(p, edge))
        *problem = (struct problem){PROBLEM_STRANGER, edge, "is from another installation"};
    else
        return false;
    return true;
}

/*
 * An import without a version names no library. It is checked only once there is something to load,
 * and where all that could define it is known: not for a module that the command sees on its own.
 */
static bool check_undefined(struct planner *p, const struct edge *edge, struct problem *problem)
{
    const struct snapshot *snapshot = p->snapshot;
    const struct node *node = edge->to;
    const struct edge *request = p->closure->edges.at[0];
    bool unchecked = false;

    if (!node || node->via != edge || node->object->loaded || !p->plan->steps.n ||
        p->plan->refusals.n)
        return false;
    vec_each(const struct edge, below, &node->edges)
        unchecked |= below->step && below->step->pair && below->step->pair->policy == ABI_UNKNOWN;
    if (snapshot->lazy && !unchecked)
        return false;
    if (!snapshot->loaded.n && !node->supplied && !request->to->object->elf->executable)
        return false;

    const struct vec *imports = object_imports(p->machine, node->object);

    vec_each(const struct elf_symbol, import, imports) {
        if (!import->version && !defined(p, import, NULL)) {
            *problem = (struct problem){
                PROBLEM_UNDEFINED, edge,
                text_format(p->arena, "imports %s, which nothing defines", import->name)};
            return true;
        }
    }
    return false;
}

static struct vec edges_in_scope(struct planner *p, const struct step *step)
{
    struct vec edges = {0};

    if (step)
        vec_each(const struct edge, edge, &p->closure->edges)
            if (edge->step == step)
                closure_mark(p->arena, p->closure, edge->to);
    vec_each(const struct edge, edge, &p->closure->edges)
        if (step ? edge->step == step || (edge->from && edge->from->mark)
                 : !plan_refusal(p->plan, edge->name))
            vec_push(p->arena, &edges, edge);
    return edges;
}

/* Missing libraries come first, as they may define what the others seem to lack. */
bool problems_find(struct planner *p, const struct step *step, struct problem *problem)
{
    struct vec edges = edges_in_scope(p, step);

    vec_each(const struct edge, edge, &edges)
        if (check_found(p, edge, problem))
            return true;
    vec_each(const struct edge, edge, &edges)
        if (check_fit(p, edge, problem))
            return true;
    vec_each(const struct edge, edge, &edges)
        if (check_undefined(p, edge, problem))
            return true;
    return false;
}
