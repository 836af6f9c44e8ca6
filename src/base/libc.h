/*
 * musl's loader reads LD_PRELOAD too, and refuses to start a program if a preloaded library imports
 * what musl lacks. Every file of the two preloaded libraries includes this first, so that such
 * imports are weak; under musl they then only pass calls on. The names are given to the assembler,
 * since glibc's headers and the compiler make calls to some that the source never spells.
 */
#pragma once
#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <unistd.h>

__asm__(".weak dlvsym, dladdr1, _dl_find_object, gnu_get_libc_version, fcntl64\n"
        ".weak getcontext, makecontext, swapcontext, __stack_chk_guard\n"
        ".weak __isoc23_strtol, __isoc23_strtoul\n"
        /* _FORTIFY_SOURCE */
        ".weak __asprintf_chk, __getcwd_chk, __longjmp_chk, __memcpy_chk, __memmove_chk\n"
        ".weak __mempcpy_chk, __memset_chk, __open64_2, __pread64_chk, __read_chk\n"
        ".weak __readlink_chk, __snprintf_chk, __stpcpy_chk, __strcpy_chk, __vsnprintf_chk\n"
        ".weak __confstr_chk");

static inline bool libc_is_glibc(void)
{
    return confstr(_CS_GNU_LIBC_VERSION, NULL, 0) > 0;
}

#endif
