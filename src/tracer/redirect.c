#include "tracer/redirect.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

struct rewriting {
    const struct redirection *list;
    size_t count;
    bool failed;
};

/* -1 if the address is not in this object. */
static int protection_at(const struct dl_phdr_info *object, uintptr_t address, uintptr_t page)
{
    int protection = -1;

    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        /* The loader protects only the whole pages of this part. */
        if (part->p_type == PT_GNU_RELRO && address >= (start & -page) && address < (end & -page))
            return PROT_READ;
        if (part->p_type == PT_LOAD && address >= start && address + sizeof(address) <= end)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) |
                         (part->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static void overwrite(struct rewriting *rewriting, const struct dl_phdr_info *object,
                      uintptr_t *word, uintptr_t value)
{
    uintptr_t page = (uintptr_t)getpagesize();
    void *start = (char *)word - ((uintptr_t)word & (page - 1));
    int protection = protection_at(object, (uintptr_t)word, page);

    if (protection < 0)
        return;
    if (mprotect(start, page, protection | PROT_WRITE) != 0) {
        rewriting->failed = true;
        return;
    }
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
    mprotect(start, page, protection);
}

/* The loader adds a symbol's value to its library's base, and the sum may wrap round. */
static int rewrite_symbols(struct dl_phdr_info *object, size_t size, void *context)
{
    struct rewriting *rewriting = context;
    const struct redirection *symbols = rewriting->list; /* `from` is the symbol's value's place */

    (void)size;
    for (size_t i = 0; i < rewriting->count; i++)
        overwrite(rewriting, object, symbols[i].from, (uintptr_t)symbols[i].to - object->dlpi_addr);
    return 0;
}

/* It reads other libraries' tables, which a sanitizer takes for stray accesses. */
__attribute__((no_sanitize_address)) static void rewrite_table(struct rewriting *rewriting,
                                                               const struct dl_phdr_info *object,
                                                               uintptr_t table, size_t first,
                                                               size_t bytes)
{
    /* Some loaders leave the table's address relative. */
    const ElfW(Rela) *entries =
        (const void *)(table < object->dlpi_addr ? object->dlpi_addr + table : table); /* NOLINT */

    for (size_t at = first; table != 0 && at < bytes / sizeof(*entries); at++) {
        uintptr_t *slot = (void *)(object->dlpi_addr + entries[at].r_offset); /* NOLINT */
        if (ELF64_R_SYM(entries[at].r_info) == 0 || (uintptr_t)slot % sizeof(*slot) != 0)
            continue;
        for (size_t i = 0; i < rewriting->count; i++) {
            if (*slot != 0 && *slot == (uintptr_t)rewriting->list[i].from)
                overwrite(rewriting, object, slot, (uintptr_t)rewriting->list[i].to);
        }
    }
}

static int rewrite_callers(struct dl_phdr_info *object, size_t size, void *context)
{
    uintptr_t values[DT_NUM] = {0};
    size_t relative = 0; /* these come first, and name no symbol */

    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Dyn) *entry =
            (const void *)(object->dlpi_addr + object->dlpi_phdr[i].p_vaddr); /* NOLINT */
        for (; object->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag > 0 && entry->d_tag < DT_NUM)
                values[entry->d_tag] = entry->d_un.d_val;
            else if (entry->d_tag == DT_RELACOUNT)
                relative = entry->d_un.d_val;
        }
    }
    rewrite_table(context, object, values[DT_JMPREL], 0, values[DT_PLTRELSZ]);
    rewrite_table(context, object, values[DT_RELA], relative, values[DT_RELASZ]);
    return 0;
}

bool redirect_functions(const struct redirection *list, size_t count)
{
    struct redirection *symbols = xcalloc(count, sizeof(*symbols));
    struct rewriting of_symbols = {.list = symbols}, of_callers = {list, count, false};

    for (size_t i = 0; i < count; i++) {
        ElfW(Sym) *symbol = NULL;
        Dl_info info;
        if (list[i].from != NULL &&
            dladdr1(list[i].from, &info, (void **)&symbol, RTLD_DL_SYMENT) != 0 && symbol != NULL)
            symbols[of_symbols.count++] = (struct redirection){&symbol->st_value, list[i].to};
    }
    dl_iterate_phdr(rewrite_symbols, &of_symbols);
    dl_iterate_phdr(rewrite_callers, &of_callers);
    free(symbols);
    return !of_symbols.failed && !of_callers.failed;
}
