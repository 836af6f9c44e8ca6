/*
 * The machine code of an alias. Each writer fills CODE_SIZE bytes (a jump: CODE_JUMP_SIZE) at
 * offset `at` of `image`. Values and statuses are below 4096.
 */
#pragma once

#include <stddef.h>

enum {
    CODE_JUMP_SIZE = 16,
    CODE_SIZE = 32
};

/* Jumps to the address stored at offset `slot`. */
void code_jump(char *image, size_t at, size_t slot);

/* Returns `status` if the int that is argument number `argument` (1 to 6) is `value`; else goes on.
 */
void code_filter(char *image, size_t at, unsigned argument, unsigned value, unsigned status);

/* Passes the message at offset `text` to the code at offset `stop`. */
void code_guard(char *image, size_t at, size_t text, size_t length, size_t stop);

/* Writes that message to standard error and exits with 127, as glibc does for a missing symbol. */
void code_stop(char *image, size_t at);
