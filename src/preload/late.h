/*
 * Getting the calls that a preload would not. A process that started without the shim has bound
 * every object to glibc's dlopen, and RTLD_DEEPBIND binds one to it in any process.
 */
#pragma once

/* Makes objects that are loaded with RTLD_DEEPBIND from now on call the shim. Clears dlerror(). */
void late_serve_deep(void);
