/* Processes and requests as the command imagines them, from files and its own environment. */
#pragma once

#include "cli/cli.h"

/* Where execvp would find `command`, as an absolute path; or NULL. */
const char *context_which(struct cli *cli, const char *command);

/* The interpreter of the Python environment that the command is about, or NULL. */
const char *context_python(struct cli *cli);

/* Makes that another one. */
void context_set_python(struct cli *cli, const char *interpreter);

/* The interpreter that would import the file at `path`, or NULL. */
const char *context_importer(struct cli *cli, const char *path);

/* A process of `program` (may be NULL) that has loaded only what LD_PRELOAD names. */
struct process context_process(struct cli *cli, const char *program);

/* Makes a list of struct object part of the process. */
void context_add_objects(struct cli *cli, struct process *process, const struct vec *files);

/* Makes what a plan loads, or would load of it, part of the process. */
void context_add_loaded(struct cli *cli, struct process *process, const struct plan *plan);

/* For starting an executable, or loading a shared object by its path. */
struct request context_load(const struct process *process, const struct object *file);

/* For dlopen(name) from `caller`, which may be NULL. */
struct request context_open(struct cli *cli, const struct process *process, const char *name,
                            struct object *caller);

/* The plan for dlopen(name) in the Python environment. */
const struct plan *context_plan(struct cli *cli, const char *name, enum strictness strictness);

/* Makes the machine find nothing at `path`, from now on. */
void context_hide(struct cli *cli, const char *path);

/* Releases all that the machine has read, except of packages, and all plans and processes. */
void context_forget(struct cli *cli);

/* The path without links, or as it is if it does not exist. */
const char *context_resolved(struct cli *cli, const char *path);

/* The absolute paths of this command, and of a library that goes with it; NULL if not found. */
const char *context_self(struct cli *cli);
const char *context_library(struct cli *cli, const char *name);

/* The same for the shim; NULL, after saying so, if it is not there. */
const char *context_shim(struct cli *cli);

/* The shell word that starts this command. */
const char *context_command_word(struct cli *cli);

#define SHIM_LIBRARY "libcudashim.so"

/* Notes that a script starts `program` with these directories before LD_LIBRARY_PATH's. */
void context_launch(struct cli *cli, const char *program, const char *library_path);
