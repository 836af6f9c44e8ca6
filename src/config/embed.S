/* The files of conf/, as text: unlike a table of pointers, text needs no relocation at start-up. */
#include "base/notes.inc"

.macro embed symbol, file
    .globl \symbol
    .hidden \symbol
    .type \symbol, %object
\symbol:
    .incbin "\file"
    .byte 0
    .size \symbol, . - \symbol
.endm

    .section .rodata
    embed builtin_catalog, "catalog.ini"
    embed builtin_abi, "abi.ini"
    embed builtin_hosts, "hosts.ini"
    embed builtin_packages, "packages.ini"
    embed builtin_sizes, "sizes.ini"
    embed builtin_places, "places.ini"
    embed builtin_generations, "generations.ini"
