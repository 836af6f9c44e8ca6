/*
 * Scopes. A global object comes before a module's own libraries when its symbols are bound, and
 * glibc cannot take one out of the global scope. To get past one, a file is loaded with
 * RTLD_DEEPBIND through a scope: a generated object that needs the other global objects, the
 * executable first, and then the file. That is the order that glibc would have used.
 */
#pragma once

#include "plan/planner.h"

/*
 * The objects that a scope must put first, or none if no global object of `process` would capture
 * the closure's references. The planner's own process may lack those that are not to count.
 */
struct vec scope_globals(struct planner *p, const struct process *process);
