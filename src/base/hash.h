/* FNV-1a. Link directories record these values, so the function must never change. */
#pragma once

#include <stdint.h>
#include <string.h>

/* The hash of `size` bytes. */
static inline uint64_t hash_bytes(const char *data, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;

    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)data[i]) * 0x100000001b3;
    return hash;
}

/* The hash of a string, without its terminator. */
static inline uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text));
}
