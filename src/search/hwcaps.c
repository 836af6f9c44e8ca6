#include "search/hwcaps.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include "base/hash.h"
#include "base/text.h"

#if defined(__x86_64__)

#include <cpuid.h>

static const char levels[][10] = {"x86-64-v2", "x86-64-v3", "x86-64-v4"};
static const char legacy_names[][9] = {"tls", "haswell", "xeon_phi", "avx512_1", "x86_64"};

/* What each level adds: in ECX of CPUID leaf 1, EBX of leaf 7, and ECX of leaf 0x80000001. */
static const unsigned level_features[][3] = {
    {bit_SSE3 | bit_SSSE3 | bit_CMPXCHG16B | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT, 0, bit_LAHF_LM},
    {bit_FMA | bit_MOVBE | bit_AVX | bit_F16C, bit_BMI | bit_AVX2 | bit_BMI2, bit_LZCNT},
    {0, bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW | bit_AVX512VL, 0},
};

/* See <sys/platform/x86.h>. `active` leaves out what GLIBC_TUNABLES masks. */
struct feature_leaf {
    unsigned present[4], active[4];
};

/* How many levels glibc finds usable; -1 before 2.33, which has no levels and does not tell. */
static int usable_levels(void)
{
    const struct feature_leaf *(*leaf)(unsigned) =
        dlsym(RTLD_DEFAULT, "__x86_get_cpuid_feature_leaf");
    int count = 0;

    if (!leaf)
        return -1;
    for (; count < (int)ARRAY_SIZE(levels); count++) {
        const unsigned *needed = level_features[count];

        if ((needed[0] & ~leaf(0)->active[2]) || (needed[1] & ~leaf(1)->active[1]) ||
            (needed[2] & ~leaf(2)->active[2]))
            break;
    }
    return count;
}

/* glibc has its own name for Intel's processors with AVX2. */
const char *hwcaps_platform(void)
{
    unsigned eax, vendor = 0, features = 0, ecx, edx;
    int usable = usable_levels();

    __get_cpuid(0, &eax, &vendor, &ecx, &edx);
    __get_cpuid_count(7, 0, &eax, &features, &ecx, &edx);
    if (vendor == signature_INTEL_ebx && (usable < 0 ? (features & bit_AVX2) != 0 : usable >= 2))
        return "haswell";
    return (const char *)getauxval(AT_PLATFORM);
}

#else

static const char levels[][1] = {""};
static const char legacy_names[][9] = {"tls", "aarch64", "atomics"};

static int usable_levels(void)
{
    return 0;
}

const char *hwcaps_platform(void)
{
    return (const char *)getauxval(AT_PLATFORM);
}

#endif

unsigned hwcaps_rank(const char *subdirectory)
{
    int rank = usable_levels();

    while (rank > 0 && !streq(levels[rank - 1], subdirectory))
        rank--;
    return rank > 0 ? (unsigned)rank : 0;
}

/* Tries the levels from `rank` down; from the highest usable one if that is 0. */
static const char *level_variant(struct arena *arena, const char *dir, const char *name, int rank)
{
    const char *parent = path_join(arena, dir, "glibc-hwcaps");

    if (!*levels[0] || !fs_exists(arena, parent))
        return NULL;
    for (rank = rank ? rank : usable_levels(); rank > 0; rank--) {
        const char *path = path_join(arena, path_join(arena, parent, levels[rank - 1]), name);

        if (fs_exists(arena, path))
            return path;
    }
    return NULL;
}

const char *hwcaps_variant(struct arena *arena, const char *dir, const char *name)
{
    return level_variant(arena, dir, name, 0);
}

/* These nest, in the order of the list. */
static const char *legacy_variant(struct arena *arena, const char *dir, const char *name,
                                  size_t first)
{
    for (size_t i = first; i < ARRAY_SIZE(legacy_names); i++) {
        const char *subdir = path_join(arena, dir, legacy_names[i]), *path;

        if (!fs_exists(arena, subdir))
            continue;
        path = path_join(arena, subdir, name);
        if (fs_exists(arena, path) || (path = legacy_variant(arena, subdir, name, i + 1)))
            return path;
    }
    return NULL;
}

const char *hwcaps_legacy_variant(struct arena *arena, const char *dir, const char *name)
{
    /* Distributions have added the levels to older releases, which do not tell what they use. */
    const char *path =
        usable_levels() < 0 ? level_variant(arena, dir, name, ARRAY_SIZE(levels)) : NULL;

    if (path)
        return path;
    return version_compare(gnu_get_libc_version(), "2.37") < 0 ? legacy_variant(arena, dir, name, 0)
                                                               : NULL;
}

bool hwcaps_has_variants(struct arena *arena, const char *dir)
{
    /* glibc, too, looks for a directory's variants once in the life of a process. */
    static uint64_t plain[64];
    uint64_t hash = hash_text(dir), *slot = &plain[hash % ARRAY_SIZE(plain)];

    if (*slot == hash)
        return false;
    if (hwcaps_variant(arena, dir, "") || hwcaps_legacy_variant(arena, dir, ""))
        return true;
    if (*dir == '/')
        *slot = hash;
    return false;
}
