#include "base/loader_pages.h"

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/mman.h>

/* Such an object's read-only pages have been written to, and would be lost. */
static bool has_text_relocations(const struct dl_phdr_info *object)
{
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        if (object->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        const ElfW(Dyn) *entry = (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == DT_TEXTREL ||
                (entry->d_tag == DT_FLAGS && (entry->d_un.d_val & DF_TEXTREL) != 0))
                return true;
        }
    }
    return false;
}

static int visit(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    /* The program itself has no name, and may hold a debugger's breakpoints. */
    if (object->dlpi_name[0] != '/' || has_text_relocations(object))
        return 0;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) == 0)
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
