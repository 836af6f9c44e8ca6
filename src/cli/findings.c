#include "cli/findings.h"

#include "base/text.h"

static struct chain *trace(struct arena *arena, const struct subject *subject,
                           const struct edge *edge)
{
    struct chain *chain = arena_new(arena, struct chain);
    struct vec upward = {0};

    for (; edge && edge->from; edge = edge->from->via)
        vec_push(arena, &upward, fs_tidy(arena, edge->from->object->path));
    if (subject->later || !upward.n)
        vec_push(arena, &upward, fs_tidy(arena, subject->file->path));
    while (upward.n)
        vec_push(arena, &chain->paths, upward.at[--upward.n]);
    chain->later = subject->later;
    return chain;
}

void findings_add(struct findings *findings, struct finding finding, const struct subject *subject,
                  const struct edge *edge)
{
    struct arena *arena = findings->cli->arena;
    void **slot = map_slot(arena, &findings->by_text,
                           text_format(arena, "%d%s", finding.severity, finding.text));

    if (!*slot) {
        *slot = memcpy(arena_new(arena, struct finding), &finding, sizeof(finding));
        vec_push(arena, &findings->list, *slot);
    }
    if (!subject)
        return;

    struct vec *chains = &((struct finding *)*slot)->chains;
    const struct chain *last = chains->n ? chains->at[chains->n - 1] : NULL;
    const struct chain *chain = trace(arena, subject, edge);

    if (!last || !streq(last->paths.at[0], chain->paths.at[0]))
        vec_push(arena, chains, chain);
}

void findings_need_run(struct findings *findings, const struct subject *subject)
{
    struct arena *arena = findings->cli->arena;
    const struct object *file = subject->file;

    vec_add(arena, &findings->programs,
            file->elf->executable ? text_quote(arena, file->path) : "COMMAND");
}
