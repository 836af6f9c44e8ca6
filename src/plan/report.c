#include "plan/report.h"

#include "base/text.h"
#include "search/environment.h"

static const char *crossing(struct arena *arena, const struct step *step)
{
    const struct abi_pair *pair = step->pair;
    const char *guards = step->guards.n ? text_format(arena, ", %zu guarded", step->guards.n) : "";

    if (pair->policy == ABI_UNKNOWN)
        return text_format(arena, "unchecked%s", guards);
    return text_format(arena, "newer major, %u symbols checked%s", pair->checked, guards);
}

const char *report_how(struct arena *arena, const struct step *step)
{
    struct vec clauses = {0};

    if (step->rung == RUNG_RULE)
        vec_push(arena, &clauses, text_format(arena, "rule at %s", step->basis));
    else if (step->basis)
        vec_push(arena, &clauses, text_format(arena, "%s, %s", step->soname->full, step->basis));
    if (step->pair)
        vec_push(arena, &clauses, crossing(arena, step));
    else if (!clauses.n)
        vec_push(arena, &clauses, "same soname");
    if (step->replaces)
        vec_push(arena, &clauses,
                 text_format(arena, "in place of %s", object_real_path(step->replaces)));
    return text_join(arena, &clauses, ", ");
}

const char *report_step(struct arena *arena, const struct step *step)
{
    return text_format(arena, "%s -> %s (%s%s%s)", step->name, object_real_path(step->target),
                       report_how(arena, step), step->needer ? "; for " : "",
                       step->needer ? path_base(step->needer->path) : "");
}

const char *report_refusal(struct arena *arena, const struct refusal *refusal)
{
    const char *text = refusal->name;
    /* The copy that glibc found is a candidate too, and need not be described twice. */
    bool other =
        refusal->candidate && !(refusal->found && refusal->found->elf == refusal->candidate->elf);

    if (refusal->problem && refusal->found && streq(text, refusal->found->path))
        text = text_format(arena, "%s %s", text, refusal->problem);
    else if (refusal->problem)
        text = text_format(arena, "%s: %s %s", text, object_real_path(refusal->found),
                           refusal->problem);
    else if (!other)
        text = text_format(arena, "%s not found", text);

    if (other)
        return text_format(arena, "%s%s not replaced by %s: %s", text, refusal->problem ? ";" : "",
                           object_real_path(refusal->candidate), refusal->reason);
    if (refusal->reason && !refusal->candidate)
        return text_format(arena, "%s: %s", text, refusal->reason);
    return text;
}

/* As a shell word. */
static const char *config_home(void)
{
    return environment_dir("XDG_CONFIG_HOME") ? "\"$XDG_CONFIG_HOME\"" : "~/.config";
}

const char *report_rule_command(struct arena *arena, const char *name, const char *key,
                                const char *value)
{
    const char *dir = config_home();

    return text_format(
        arena, "mkdir -p %s/cudashim.d && printf '%%s\\n' %s %s >> %s/cudashim.d/local.conf", dir,
        text_quote(arena, text_format(arena, "[%s]", name)),
        text_quote(arena, text_format(arena, "%s = %s", key, value)), dir);
}

const char *report_remedy(struct arena *arena, const struct refusal *refusal, const char *advice)
{
    const char *text = report_refusal(arena, refusal);

    /* The command comes last, where it is easy to copy. */
    if (refusal->rule)
        text = text_format(arena,
                           "%s; to allow it, put the lines \"[%s]\" and \"use = %s\" in "
                           "%s/cudashim.d/local.conf",
                           text, refusal->name, refusal->rule, config_home());
    return advice ? text_format(arena, "%s; %stry: %s", text, refusal->rule ? "or " : "", advice)
                  : text;
}

struct vec report_refusals(struct arena *arena, const struct plan *plan, const char *advice)
{
    struct vec lines = {0};

    vec_each(const struct refusal, refusal, &plan->refusals)
        vec_push(arena, &lines,
                 report_remedy(arena, refusal, lines.n + 1 == plan->refusals.n ? advice : NULL));
    return lines;
}

const char *report_verdict(struct arena *arena, const struct verdict *verdict)
{
    return text_format(arena, "%s: %s (%s): %s", verdict->name, verdict->candidate->path,
                       verdict->place, verdict->reason ? verdict->reason : "passes");
}
