#include "cli/check/ways.h"

#include "base/text.h"
#include "cli/context.h"
#include "cli/store/pth.h"
#include "search/environment.h"
#include "search/loader.h"

static bool is_enabled(struct findings *findings, const struct process *process)
{
    if (loader_loaded(process, SHIM_LIBRARY, true))
        return true;
    if (!process->programs.n)
        return false;

    const char *known = map_get(&findings->enabled, process->programs.at[0]);

    if (!known)
        known = *map_slot(findings->cli->arena, &findings->enabled, process->programs.at[0]) =
            pth_is_enabled(findings->cli, process) ? "y" : "";
    return *known;
}

void ways_add_shim(struct findings *findings, struct observation *observation,
                   const struct plan *plan, bool would_complete)
{
    struct cli *cli = findings->cli;
    const struct process *process = plan->situation->process;
    const struct request *request = plan->situation->request;
    bool python = environment_python(cli->machine, &process->programs).interpreter;

    if (would_complete || request->starts) {
        findings_advise_one(
            findings, observation,
            (struct remedy){REMEDY_RUN, .name = request->starts ? process->programs.at[0] : NULL});
    } else if (!is_enabled(findings, process)) {
        if (!findings->shim)
            findings->shim = context_library(cli, SHIM_LIBRARY);

        findings_advise_one(findings, observation,
                            (struct remedy){REMEDY_SHIM,
                                            findings->shim ? findings->shim : SHIM_LIBRARY,
                                            .value = python ? process->programs.at[0] : NULL});
    }
}
