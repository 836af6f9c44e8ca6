/* Remedies in words. */
#pragma once

#include "plan/remedy.h"

/*
 * Lines for a shell that carry out a list of struct remedy, each once, with one command for all
 * that one installer can do at once. What no command can do, and each alternative, is a comment.
 * `cudashim` is the word that starts this program.
 */
struct vec wording_commands(struct arena *arena, const struct vec *remedies, const char *cudashim);

/* The same as the end of a sentence, with the commands last: "; try: A && B". May be empty. */
const char *wording_advice(struct arena *arena, const struct vec *remedies);
