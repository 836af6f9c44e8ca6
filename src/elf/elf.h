/*
 * The dynamic view of a shared object or executable, read as the loader reads it: through program
 * headers. Every read of a file is bounds-checked, so any bytes at all are safe to pass.
 */
#pragma once

#include <elf.h>

#include "base/fs.h"

#if defined(__x86_64__) && defined(__LP64__)
#define ELF_MACHINE EM_X86_64
#define ELF_ARCH "x86_64"
#define ELF_IS_ADDRESS(type)                                                                       \
    ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT || (type) == R_X86_64_64)
#elif defined(__aarch64__) && defined(__AARCH64EL__)
#define ELF_MACHINE EM_AARCH64
#define ELF_ARCH "aarch64"
#define ELF_IS_ADDRESS(type)                                                                       \
    ((type) == R_AARCH64_JUMP_SLOT || (type) == R_AARCH64_GLOB_DAT || (type) == R_AARCH64_ABS64)
#else
#error "cudashim supports x86-64 and little-endian aarch64"
#endif

enum elf_status {
    ELF_OK,
    ELF_EMPTY,
    ELF_NOT_ELF,
    ELF_FOREIGN, /* another class or machine: the one fault that glibc searches past */
    ELF_TRUNCATED,
    ELF_STATIC,
    ELF_MALFORMED,
};

struct elf_span {
    const char *data;
    size_t size;
};

/* A version that an object defines, or needs from `file`. */
struct elf_version {
    const char *name;
    const char *file;
    unsigned index;
    bool weak;
};

struct elf {
    struct arena *arena;
    size_t file_size; /* 0 for a loaded object */
    const char *soname, *rpath, *runpath;
    struct vec needed; /* DT_NEEDED and DT_FILTER: all that must load with it */
    bool executable;
    bool executable_stack;
    bool nodeflib, noopen, binds_now; /* DF_1_NODEFLIB, DF_1_NOOPEN, DF_1_NOW */

    /* Private. */
    uintptr_t bias;
    size_t relative_count;
    struct elf_span strings, symbols, versym, gnu_hash, sysv_hash, verdef, verneed, rela, jmprel;
    struct vec versions;
    bool versions_read;
};

struct elf_symbol {
    const char *name;
    const struct elf_version *version; /* NULL if it has none */
    const Elf64_Sym *raw;
    bool hidden; /* not the default version of its name */
};

/* Reads or maps only the headers and dynamic tables, which is a small part of a CUDA library. */
enum elf_status elf_read(struct elf *elf, const struct fs_source *file);

/* Views an object that glibc has loaded, given its link map's l_addr and l_ld. */
void elf_view(struct elf *elf, struct arena *arena, uintptr_t bias, const Elf64_Dyn *dynamic);

/* Whether such an object has `name` as its DT_SONAME or a DT_NEEDED. Allocates nothing. */
bool elf_loaded_has(uintptr_t bias, const Elf64_Dyn *dynamic, int64_t tag, const char *name);

/* Whether `test` holds for one of its DT_NEEDED. Allocates nothing. */
bool elf_loaded_needs(uintptr_t bias, const Elf64_Dyn *dynamic, bool (*test)(const char *name));

/* Whether such an object imports `name`. Allocates nothing. */
bool elf_loaded_imports(uintptr_t bias, const Elf64_Dyn *dynamic, const char *name);

/* Its RUNPATH, else its RPATH, else NULL. */
static inline const char *elf_search_path(const struct elf *elf)
{
    return elf->runpath ? elf->runpath : elf->rpath;
}

/* What is wrong with the file, to follow "is"; NULL for ELF_OK. */
const char *elf_status_text(enum elf_status status);

/* Whether `file` is the file from which `loaded` came, going by their dynamic strings. */
bool elf_is_source(const struct elf *file, const struct elf *loaded);

/* Every struct elf_version, defined or needed, except the base that names the file. */
const struct vec *elf_versions(struct elf *elf);
/* With `name` NULL: whether it defines any. */
bool elf_defines_version(struct elf *elf, const char *name);

/* The definition to which glibc would bind `name` at `version` (NULL: unversioned), or NULL. */
const Elf64_Sym *elf_find(struct elf *elf, const char *name, const char *version);

/* The version under which it exports `name` by default; NULL if it has none, or no such symbol. */
const char *elf_default_version(struct elf *elf, const char *name);

/* Where a loaded object has one of its own symbols. */
static inline const void *elf_address(const struct elf *elf, const Elf64_Sym *symbol)
{
    return (const void *)(elf->bias + symbol->st_value);
}

/* Lists of struct elf_symbol: what it must be given (weak references aside), and what it offers. */
struct vec elf_imports(struct elf *elf);
struct vec elf_exports(struct elf *elf);

/* Whether it must be given `name`. Allocates nothing. */
bool elf_imports_name(const struct elf *elf, const char *name);

/* The addresses of the slots in which a loaded object keeps the function `name` that it imports. */
struct vec elf_import_slots(struct elf *elf, const char *name);

/* The one range test: `size` bytes at `offset`, if they lie within the span and are aligned. */
const void *elf_at(struct elf_span span, uint64_t offset, uint64_t size, size_t alignment);

#define elf_object_at(span, offset, type)                                                          \
    ((const type *)elf_at(span, offset, sizeof(type), _Alignof(type)))
#define elf_element(span, index, type) elf_object_at(span, (uint64_t)(index) * sizeof(type), type)

/* A name from the dynamic string table, or NULL. */
const char *elf_name(const struct elf *elf, uint64_t offset);

/* script.c: The "#!" line of a script, as the kernel reads it. */

struct script_line {
    const char *interpreter; /* NULL if the file is no script */
    const char *argument;    /* the rest of the line, which may be empty */
};

/* Of a file that is open, or at `path`. */
struct script_line script_read(const struct fs_source *file);
struct script_line script_at(struct arena *arena, const char *path);

/*
 * Follows such lines from `path` to the executable that the kernel would start, and reads that.
 * Returns its path, or NULL unless it is a program of glibc's that this user may start.
 */
const char *script_executable(struct arena *arena, const char *path, struct elf *elf,
                              struct stat *status);

/* strings.c: An object's constant data, where its strings are. */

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

struct elf_range {
    uint64_t offset, size;
};

/* Where a section lies within the file. The size is 0 if there is none. */
struct elf_range elf_section(const struct fs_source *file, const char *name);

/* fatbin.c: The headers of CUDA's device code. */

struct fatbin_entry {
    unsigned target; /* 86 for sm_86 */
    char suffix;     /* 'a' for that GPU alone, 'f' for its family alone, or '\0' */
    bool is_ptx;
    unsigned ptx_version; /* 87 for 8.7 */
};

/* `container` is the same for the entries of one source file. Returns whether to go on. */
typedef bool fatbin_visitor(void *context, size_t container, const struct fatbin_entry *entry);

/*
 * Visits the entries in a range of the file. Returns false if it is damaged or of an unknown
 * format.
 */
bool fatbin_read(const struct fs_source *file, struct elf_range range, fatbin_visitor *visit,
                 void *context);
