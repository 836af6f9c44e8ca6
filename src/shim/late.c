#include "shim/shim.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/libc.h"

/* The dlopen of entry.S, which that name would not reach. */
__attribute__((visibility("hidden"))) dlopen_function shim_entry;

/* The protection of the page that holds `address`, in a loaded object; 0 if it is in none. */
static int protection(const struct link_map *map, uintptr_t address, uintptr_t page_mask)
{
    const Elf64_Ehdr *header = live_start(map);
    int found = 0;

    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
        return 0;

    const Elf64_Phdr *segments = (const void *)((const char *)header + header->e_phoff);

    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        uintptr_t begin = map->l_addr + segment->p_vaddr, end = begin + segment->p_memsz;

        if (segment->p_type == PT_GNU_RELRO && address >= (begin & page_mask) &&
            address < (end & page_mask))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= begin && address < end)
            found = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                    (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return found;
}

/* Other threads may be running code in the same page, so it keeps what it allows meanwhile. */
static void store(const struct link_map *map, const Elf64_Addr *word, Elf64_Addr value)
{
    size_t page_size = (size_t)getpagesize();
    void *page = (void *)((uintptr_t)word & ~(page_size - 1));
    int now = (uintptr_t)word % sizeof(*word) || *word == value
                  ? 0
                  : protection(map, (uintptr_t)word, ~(page_size - 1));

    if (!now || (!(now & PROT_WRITE) && mprotect(page, page_size, now | PROT_WRITE) != 0))
        return;
    __atomic_store_n((Elf64_Addr *)word, value, __ATOMIC_RELEASE);
    if (!(now & PROT_WRITE))
        mprotect(page, page_size, now);
}

/*
 * Gives the next dlopen's symbol the shim's address, under each of its versions. What glibc binds
 * from then on calls the shim, even from its constructors.
 */
static void take_symbol(void *arena)
{
    const void *function = (const void *)next_dlopen();
    const struct link_map *map = live_caller(function);
    struct elf elf;

    /* While it can still be looked up. */
    next_glibc_dlopen();
    elf_view(&elf, arena, map->l_addr, map->l_ld);

    const struct vec *versions = elf_versions(&elf);

    for (size_t i = 0; i <= versions->n; i++) {
        const struct elf_version *version = i < versions->n ? versions->at[i] : NULL;
        const Elf64_Sym *symbol = elf_find(&elf, "dlopen", version ? version->name : NULL);

        if (symbol && elf_address(&elf, symbol) == function)
            store(map, &symbol->st_value, (Elf64_Addr)shim_entry - map->l_addr);
    }
}

static void take_all(void *arena)
{
    take_symbol(arena);
    for (const struct link_map *map = live_program(); map; map = map->l_next) {
        struct elf elf;

        if (!map->l_ld)
            continue;
        elf_view(&elf, arena, map->l_addr, map->l_ld);

        struct vec slots = elf_import_slots(&elf, "dlopen");

        vec_each(const Elf64_Addr, slot, &slots)
            store(map, slot, (Elf64_Addr)shim_entry);
    }
}

static void run_in_arena(void *job)
{
    struct arena arena = {0};

    arena_run(&arena, (void (*)(void *))job, &arena);
    arena_free(&arena);
}

void late_serve_deep(void)
{
    static _Atomic bool done;

    /* A wrapper that comes after the shim may ask for glibc's at each call, and must get that. */
    if (!done && next_dlopen() == next_glibc_dlopen())
        lock_run(run_in_arena, (void *)take_symbol);
    done = true;
}

/* What the objects call now. An executable's own jump to it would soon lead back here. */
static dlopen_function *bound_dlopen(void)
{
    void *function = next_dlsym()(RTLD_DEFAULT, "dlopen");
    const struct link_map *program = live_program();

    if (live_caller(function) == program &&
        elf_loaded_imports(program->l_addr, program->l_ld, "dlopen"))
        return next_dlopen();
    return (dlopen_function *)function;
}

/* Always returns NULL. */
static void *enable(void)
{
    static _Atomic bool enabled;
    void *(*first)(void) = (void *(*)(void))next_dlsym()(RTLD_DEFAULT, "cudashim_enable");

    /* Another copy of the shim may be preloaded, or enabled. */
    if (first && first != enable)
        return first();
    if (!libc_is_glibc() || live_is_preloaded() || atomic_exchange(&enabled, true))
        return NULL;
    next_set_dlopen(bound_dlopen());
    /* Global, so that later copies find this one. It still comes after glibc. */
    next_dlopen()(live_caller((void *)enable)->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    lock_run(run_in_arena, (void *)take_all);
    return NULL;
}

__attribute__((visibility("default"), alias("enable"))) void *cudashim_enable(void);

/*
 * A .pth file loads the shim as an extension module, which is far quicker than importing ctypes. No
 * module is made, as that would tie the shim to one Python's structs; the line expects the error.
 */
__attribute__((visibility("default"), alias("enable"))) void *PyInit_cudashim_enable(void);
