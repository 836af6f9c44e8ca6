/* Asks CPython who is calling. */
#pragma once

#include "plan/request.h"

/*
 * If this thread is running Python code, appends its sys.path to `path`, and unless `script` is
 * NULL fills that from its frames. Leaves any pending exception as it was. It runs the
 * interpreter's code, so it is not for use under the loader's lock. `arena` must not be running a
 * job; if it runs short, false is returned.
 */
bool frames_read(struct arena *arena, struct vec *path, struct script *script);
