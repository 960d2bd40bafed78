#include "sources/nvidia/abi/zero_pages.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_zero(const char *page, size_t size)
{
    return page[0] == 0 && memcmp(page, page + 1, size - 1) == 0;
}

/* An anonymous page that is given back reads as zeros again, so the library cannot tell. */
static void release_range(uintptr_t start, uintptr_t end)
{
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    char *page = (char *)((start + size - 1) / size * size); /* NOLINT(performance-no-int-to-ptr) */

    while ((uintptr_t)page + size <= end) {
        char *run = page;
        while ((uintptr_t)page + size <= end && is_zero(page, size))
            page += size;
        if (page > run)
            madvise(run, (size_t)(page - run), MADV_DONTNEED);
        page += size;
    }
}

static int visit(struct dl_phdr_info *object, size_t size, void *wanted)
{
    (void)size;
    if (object->dlpi_addr != ((struct link_map *)wanted)->l_addr)
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        /* Only the part beyond the file's bytes is anonymous. */
        if (segment->p_type == PT_LOAD)
            release_range(start + segment->p_filesz, start + segment->p_memsz);
    }
    return 1;
}

void release_zero_pages(void *library)
{
    struct link_map *map;

    if (dlinfo(library, RTLD_DI_LINKMAP, &map) == 0)
        dl_iterate_phdr(visit, map);
}
