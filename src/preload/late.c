#include "preload/late.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/live.h"
#include "preload/lock.h"
#include "preload/next.h"

/* The dlopen of entry.S, which that name would not reach. */
__attribute__((visibility("hidden"))) dlopen_function shim_entry;

static _Atomic bool enabled;

bool late_is_enabled(void)
{
    return enabled;
}

/* The protection of the page that holds `address`, in a loaded object; 0 if it is not data. */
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
        if (segment->p_type == PT_LOAD && address >= begin && address < end &&
            (segment->p_flags & PF_W))
            found = PROT_READ | PROT_WRITE;
    }
    return found;
}

static void redirect(struct arena *arena, const struct link_map *map)
{
    size_t page_size = (size_t)getpagesize();
    struct elf elf;

    elf_view(&elf, arena, map->l_addr, map->l_ld);

    struct vec slots = elf_import_slots(&elf, "dlopen");

    vec_each(dlopen_function *, slot, &slots) {
        void *page = (void *)((uintptr_t)slot & ~(page_size - 1));
        int now = *slot == shim_entry ? 0 : protection(map, (uintptr_t)slot, ~(page_size - 1));

        if (!now || (now == PROT_READ && mprotect(page, page_size, PROT_READ | PROT_WRITE) != 0))
            continue;
        __atomic_store_n(slot, shim_entry, __ATOMIC_RELEASE);
        if (now == PROT_READ)
            mprotect(page, page_size, PROT_READ);
    }
}

/* glibc appends to its list. If the last one seen has left its place, some were unloaded. */
static void redirect_new(void *arena)
{
    static const struct link_map *last;
    static size_t last_index;
    const struct link_map *map = live_program();
    size_t index = 0;

    for (; map && index < last_index; map = map->l_next)
        index++;
    if (!map || map != last) {
        map = live_program();
        index = 0;
    }
    for (; map; map = map->l_next, index++) {
        if (map->l_ld)
            redirect(arena, map);
        last = map;
        last_index = index;
    }
}

static void redirect_in_arena(void *unused)
{
    struct arena arena = {0};

    (void)unused;
    arena_run(&arena, redirect_new, &arena);
    arena_free(&arena);
}

void late_redirect(void)
{
    lock_run(redirect_in_arena, NULL);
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
    void *(*first)(void) = (void *(*)(void))next_dlsym()(RTLD_DEFAULT, "cudashim_enable");

    /* Another copy of the shim may be preloaded, or enabled. */
    if (first && first != enable)
        return first();
    if (enabled || live_is_preloaded())
        return NULL;
    next_set_dlopen(bound_dlopen());
    /* Global, so that later copies find this one. It still comes after glibc. */
    next_dlopen()(live_caller((void *)enable)->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    enabled = true;
    late_redirect();
    return NULL;
}

__attribute__((visibility("default"), alias("enable"))) void *cudashim_enable(void);

/*
 * A .pth file loads the shim as an extension module, which is far quicker than importing ctypes. No
 * module is made, as that would tie the shim to one Python's structs; the line expects the error.
 */
__attribute__((visibility("default"), alias("enable"))) void *PyInit_cudashim_enable(void);
