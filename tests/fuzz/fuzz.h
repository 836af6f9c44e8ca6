/* A target defines fuzz_one, and aborts if a contract is broken. */
#pragma once

#include <assert.h>

#include "base/text.h"
#include "elf/elf.h"

void fuzz_one(struct arena *arena, struct elf_span input);

/* Reads the whole of `text` (may be NULL), so that the sanitizer checks it. */
void fuzz_touch(const char *text);
void fuzz_touch_all(const struct vec *texts);
