#include "plan/planner.h"

struct shortlist {
    struct planner *planner;
    const struct need *need;
    struct copies copies;
    struct vec present;
    size_t next_present;
};

/* The copies that need no search: those that are loaded or planned, or that glibc finds. */
static struct vec present_copies(struct planner *p, const struct need *need,
                                 const struct query *query)
{
    struct vec objects = closure_objects(p->s, p->closure), present = {0};
    const struct object *found = need->error.problem.found;

    struct object *theirs = query->any_version ? NULL : framework_copy(p, query->name).file;

    if (theirs && !vec_holds(&objects, theirs))
        vec_push(p->arena, &objects, theirs);
    if (!query->any_version && !streq(query->name->full, need->edge->name)) {
        struct object *other =
            edge_search(p->s, &(struct edge){.from = need->edge->from, .name = query->name->full});

        if (other)
            vec_push(p->arena, &objects, other);
    }
    vec_each(struct object, object, &objects) {
        const char *soname = object_soname(object);

        if ((object != found || object->loaded) && text_after(soname, query->name->stem) &&
            copies_wanted(p->machine, query, object) &&
            !(query->any_version && alias_target(object->elf)) &&
            /* Do not favour another wheel's hashed copy, which may lack its parts. */
            (!object_name(p->machine, object)->hashed ||
             object_has_soname(object, query->name->full)))
            vec_push(p->arena, &present, object);
    }
    return present;
}

struct shortlist *shortlist_begin(struct planner *p, const struct need *need,
                                  const struct libname *name, enum shortlist_kind kind)
{
    struct shortlist *list = arena_new(p->arena, struct shortlist);
    struct query *query = &list->copies.query;
    struct vec neighbours = siblings_settled(p, need, need->name);
    struct object *caller = need->error.caller.object;

    *list =
        (struct shortlist){p, need, .copies = {.machine = p->machine, .process = p->s->process}};
    *query = (struct query){
        .name = name,
        .any_version = kind != SHORTLIST_SONAME,
        .lowest_major = kind == SHORTLIST_NEWER,
        .skipped_tiers = need->skipped_tiers,
        .caller = need->error.caller.path,
        .caller_dirs = edge_dirs(p->s, need->edge),
    };
    /* Look for a library outside the catalog only beside the one that needs it. */
    if (!need->name->library && !need->rule->name)
        query->skipped_tiers = ~(1U << TIER_GIVEN);
    if (caller && (need->edge->from ? need->edge->from->supplied && !need->name->library
                                    : object_name(p->machine, caller)->library != NULL))
        vec_push(p->arena, &neighbours, caller);
    vec_each(struct object, neighbour, &neighbours)
        vec_add(p->arena, &query->given,
                path_dir(p->arena, fs_follow(p->arena, object_real_path(neighbour))));
    list->present = present_copies(p, need, query);
    vec_extend(p->arena, &list->copies.seen, &list->present);
    return list;
}

/* The CUDA major to prefer among copies that are equally near, or 0. */
static unsigned preferred_cuda_major(const struct shortlist *list)
{
    const struct planner *p = list->planner;
    const struct query *query = &list->copies.query;
    uint64_t among = query->any_version ? ALL_CUDA_MAJORS : 0;

    if (!query->name->library)
        return 0;
    if (*query->name->version)
        among ^= catalog_cuda_majors(p->machine, query->name);
    return evidence_cuda_major(p->s, list->need->edge, query->name->library, among);
}

const struct copy *shortlist_next(struct shortlist *list)
{
    struct planner *p = list->planner;

    if (list->next_present < list->present.n) {
        struct object *object = list->present.at[list->next_present++];

        return arena_make(p->arena, struct copy, object, object_name(p->machine, object),
                          TIER_COUNT, false);
    }
    if (copies_at_choice(&list->copies))
        copies_prefer(&list->copies, preferred_cuda_major(list));
    return copies_next(&list->copies);
}

void shortlist_record(struct planner *p, const struct need *need, const struct copy *copy,
                      const char *reason)
{
    const char *place = "found by the loader";

    if (copy->object->loaded)
        place = "loaded";
    else if (copy->tier != TIER_COUNT)
        place = places_tier_name(copy->tier);
    else if (copy->object == framework_copy(p, copy->name).file)
        place = "the framework's own";
    vec_push(p->arena, &p->plan->verdicts,
             arena_make(p->arena, struct verdict, need->edge->name, copy->object, place, reason));
}

bool shortlist_reject(struct planner *p, struct need *need, const struct copy *copy,
                      enum weight weight, const char *reason)
{
    shortlist_record(p, need, copy, reason);
    if (weight <= need->weight)
        return false;
    need->weight = weight;
    need->error.candidate = copy->object;
    need->error.reason = reason;
    need->error.quiet &= weight == WEIGHT_IRRELEVANT;
    return true;
}
