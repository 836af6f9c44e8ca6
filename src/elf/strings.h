/* An object's constant data, where its strings are. */
#pragma once

#include "elf/elf.h"

enum {
    ELF_STRINGS_MARGIN = 128,
    ELF_STRINGS_WINDOW =
        32 * 1024, /* stays in the processor's cache between the read and the scan */
    ELF_STRINGS_BUFFER = 1 + ELF_STRINGS_WINDOW + ELF_STRINGS_MARGIN,
};

/*
 * Looks at the `size` bytes from `at`. The byte before them and the ELF_STRINGS_MARGIN after them
 * may be read too: they are the file's own, or zeros at the ends of the data.
 */
typedef void elf_strings_visitor(void *context, const char *at, size_t size);

/*
 * Shows `visit` all of .rodata, which leaves out the device code that makes CUDA binaries large,
 * in order, a window at a time. Of a file without sections it shows everything.
 */
void elf_strings(const struct fs_source *file, char buffer[ELF_STRINGS_BUFFER],
                 elf_strings_visitor *visit, void *context);
