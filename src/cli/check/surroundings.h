/* What is wrong with the machine or the environment, whichever program runs there. */
#pragma once

#include "cli/check/findings.h"

/* The driver that any program would get, and whether the linker and ldconfig know it. */
void surroundings_driver(struct findings *findings);

/* Libraries that two packages in `site` have written, and metadata that cannot be read. */
void surroundings_packages(struct findings *findings, const char *site);
