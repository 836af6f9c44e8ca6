/* What `check` has to say, each thing once, with the files that it affects. */
#pragma once

#include "cli/survey.h"
#include "plan/closure.h"

/* In the order of the report. */
enum severity {
    SEVERITY_BROKEN,
    SEVERITY_WARNING,
    SEVERITY_RESCUED,
    SEVERITY_OPTIONAL,
    SEVERITY_COUNT,
};

/* How a file comes to need the library: itself first, the direct needer last. */
struct chain {
    struct vec paths;
    bool later; /* opened by name, not linked */
};

struct finding {
    enum severity severity;
    const char *kind; /* a word for programs; see cudashim(1) */
    const char *name;
    const char *path; /* the copy concerned, or NULL */
    const char *text;
    struct vec chains;
};

struct findings {
    struct cli *cli;
    struct vec list;
    /* The way out: refusals to install for, as seen by `snapshot`, and other commands. */
    struct vec refusals, commands;
    struct vec programs; /* to be started through `run` */
    const struct snapshot *snapshot;
    bool wants_preload;

    /* Private. */
    struct map by_text, audited, copy_used;
};

/* `subject` and `edge` say who is affected, and may be NULL. */
void findings_add(struct findings *findings, struct finding finding, const struct subject *subject,
                  const struct edge *edge);

/* Notes that the preload alone will not do for `subject`. */
void findings_need_run(struct findings *findings, const struct subject *subject);

/* outcomes.c: adds what the plans rescue and refuse. */
void findings_from_plans(struct findings *findings, const struct survey *survey);

/* audit.c: adds the loads that succeed but are wrong. */
void findings_from_audit(struct findings *findings, const struct subject *subject);

/* audit.c: the same for the driver that any program would get. */
void findings_from_driver(struct findings *findings);
