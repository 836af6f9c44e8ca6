/*
 * Which loaded objects are there only through a rescue. Whatever a rescue needs is recorded, loaded
 * before or not. It counts as the program's own while the program has opened it, or while one of
 * the program's own objects needs it. Both functions need the loader's lock.
 */
#pragma once

#include "plan/plan.h"

/* Records who holds each object of a plan that is about to be loaded. */
void holders_note(const struct plan *plan);

/* Sets `rescued` in the process's objects. */
void holders_judge(struct arena *arena, struct process *process);
