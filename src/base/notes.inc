/*
 * For assembly files: the notes without which the linker makes the stack executable, and turns off
 * branch protection for the whole object.
 */
#if defined(__x86_64__)
#include <cet.h>
#elif defined(__ARM_FEATURE_BTI_DEFAULT)
    .section .note.gnu.property, "a"
    .balign 8
    .long 4, 16, 5            /* NT_GNU_PROPERTY_TYPE_0 */
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI, PAC */
#endif
    .section .note.GNU-stack, "", %progbits
