/*
 * dlopen. glibc finds its caller, and so the RUNPATH, RPATH and $ORIGIN that apply, from the return
 * address. This asks shim_dlopen what to do and, unless that has the result already, jumps to the
 * next dlopen with the return address untouched. A tail call in C would be lost at -O0.
 *
 * shim_dlopen(file, mode, return address) returns {value, next} in two registers. With `next` NULL,
 * `value` is the result; otherwise it is the name to pass on.
 */
#include "base/notes.inc"

    .text
    .globl dlopen
    .globl shim_entry
    .hidden shim_entry, shim_dlopen
    .type dlopen, %function
    .p2align 4
dlopen:
shim_entry:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    mov (%rsp), %rdx
    push %rsi                   /* Also aligns the stack. */
    .cfi_adjust_cfa_offset 8
    call shim_dlopen
    pop %rsi
    .cfi_adjust_cfa_offset -8
    test %rdx, %rdx
    jz 1f
    mov %rax, %rdi
    jmp *%rdx
1:  ret
#else
    hint 34                     /* bti c */
    mov x2, x30
    hint 25                     /* paciasp */
    .cfi_window_save
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    str x1, [sp, 16]
    bl shim_dlopen
    mov x16, x1
    ldr x1, [sp, 16]
    ldp x29, x30, [sp], 32
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    hint 29                     /* autiasp */
    .cfi_window_save
    cbz x16, 1f
    br x16
1:  ret
#endif
    .cfi_endproc
    .size dlopen, . - dlopen
