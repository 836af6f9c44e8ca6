#include "elf/alias.h"

#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#if defined(__x86_64__)

/* Appends an instruction that ends in a 32-bit operand, and returns the offset after it. */
static size_t put(char *image, size_t at, const char *opcode, size_t operand)
{
    uint32_t value = (uint32_t)operand;

    memcpy(mempcpy(image + at, opcode, strlen(opcode)), &value, sizeof(value));
    return at + strlen(opcode) + sizeof(value);
}

/* The same, with the operand relative to the next instruction. */
static size_t put_relative(char *image, size_t at, const char *opcode, size_t target)
{
    return put(image, at, opcode, target - (at + strlen(opcode) + sizeof(uint32_t)));
}

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SYSCALL "\x0f\x05"

void code_jump(char *image, size_t at, size_t slot)
{
    put_relative(image, at, ENDBR64 "\xff\x25", slot); /* jmp *slot(%rip) */
}

void code_filter(char *image, size_t at, unsigned argument, unsigned value, unsigned status)
{
    /* cmp $value with %edi, %esi, %edx, %ecx, %r8d or %r9d */
    static const char compare[][8] = {ENDBR64 "\x81\xff",     ENDBR64 "\x81\xfe",
                                      ENDBR64 "\x81\xfa",     ENDBR64 "\x81\xf9",
                                      ENDBR64 "\x41\x81\xf8", ENDBR64 "\x41\x81\xf9"};
    size_t next = at + CODE_SIZE;

    at = put(image, at, compare[argument - 1], value);
    at = put_relative(image, at, "\x0f\x85", next); /* jne next */
    at = put(image, at, "\xb8", status);            /* mov $status, %eax */
    image[at] = '\xc3';                             /* ret */
}

void code_guard(char *image, size_t at, size_t text, size_t length, size_t stop)
{
    at = put_relative(image, at, ENDBR64 "\x48\x8d\x35", text); /* lea text(%rip), %rsi */
    at = put(image, at, "\xba", length);                        /* mov $length, %edx */
    put_relative(image, at, "\xe9", stop);                      /* jmp stop */
}

void code_stop(char *image, size_t at)
{
    at = put(image, at, "\xbf", 2);              /* mov $2, %edi */
    at = put(image, at, "\xb8", SYS_write);      /* mov $SYS_write, %eax */
    at = put(image, at, SYSCALL "\xbf", 127);    /* syscall; mov $127, %edi */
    at = put(image, at, "\xb8", SYS_exit_group); /* mov $SYS_exit_group, %eax */
    mempcpy(image + at, SYSCALL "\x0f\x0b", 4);  /* syscall; ud2 */
}

#else

#define BTI_C 0xd503245f
#define SVC 0xd4000001
#define BRK 0xd4200000

static uint32_t mov(unsigned reg, size_t value)
{
    return 0xd2800000 | (uint32_t)(value & 0xffff) << 5 | reg;
}

/* An image is loaded at a page boundary, so offsets in it serve as addresses. */
static uint32_t adrp(unsigned reg, size_t at, size_t target)
{
    uint32_t pages = (uint32_t)((target >> 12) - (at >> 12));

    return 0x90000000 | (pages & 3) << 29 | (pages >> 2 & 0x7ffff) << 5 | reg;
}

void code_jump(char *image, size_t at, size_t slot)
{
    const uint32_t code[] = {
        BTI_C, adrp(16, at + 4, slot),
        0xf9400210 | (uint32_t)(slot & 0xfff) / 8 << 10, /* ldr x16, [x16, :lo12:slot] */
        0xd61f0200,                                      /* br x16 */
    };

    memcpy(image + at, code, sizeof(code));
}

void code_filter(char *image, size_t at, unsigned argument, unsigned value, unsigned status)
{
    const uint32_t code[] = {
        BTI_C,
        0x7100001f | value << 10 | (argument - 1) << 5, /* cmp wN, value */
        0x54000001 | (CODE_SIZE - 8) / 4 << 5,          /* b.ne next */
        mov(0, status),
        0xd65f03c0, /* ret */
    };

    memcpy(image + at, code, sizeof(code));
}

void code_guard(char *image, size_t at, size_t text, size_t length, size_t stop)
{
    const uint32_t code[] = {
        BTI_C,
        adrp(1, at + 4, text),
        0x91000021 | (uint32_t)(text & 0xfff) << 10, /* add x1, x1, :lo12:text */
        mov(2, length),
        0x14000000 | (uint32_t)((stop - (at + 16)) >> 2 & 0x3ffffff), /* b stop */
    };

    memcpy(image + at, code, sizeof(code));
}

void code_stop(char *image, size_t at)
{
    const uint32_t code[] = {
        mov(0, 2), mov(8, SYS_write), SVC, mov(0, 127), mov(8, SYS_exit_group), SVC, BRK,
    };

    memcpy(image + at, code, sizeof(code));
}

#endif
