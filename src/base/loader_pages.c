#include "base/loader_pages.h"

#include <link.h>
#include <stddef.h>
#include <sys/mman.h>

/* The tables are an object's first segment, which is never written to. */
static int visit(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_offset == 0 && segment->p_flags == PF_R)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            madvise((void *)(object->dlpi_addr + segment->p_vaddr), segment->p_filesz,
                    MADV_DONTNEED);
    }
    return 0;
}

void release_loader_pages(void)
{
    dl_iterate_phdr(visit, NULL);
}
