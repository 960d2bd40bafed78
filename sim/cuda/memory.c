#include "cuda/memory.h"

#include "base/clock.h"

#include <string.h>

#define FIRST_ADDRESS (UINT64_C(1) << 40)
#define LARGE_BYTES (2 * MIB)

struct allocation *find_allocation(const struct cuda_context *context, uint64_t address,
                                   uint64_t bytes)
{
    struct allocation *found = context != NULL ? context->allocations : NULL;

    while (found != NULL &&
           (address < found->address || address + bytes > found->address + found->bytes))
        found = found->next;
    return found;
}

void *held_bytes(uint64_t address, uint64_t bytes)
{
    const struct allocation *found = find_allocation(current_context, address, bytes);

    return found != NULL && found->held != NULL ? found->held + (address - found->address) : NULL;
}

static uint64_t allocated_bytes(void)
{
    uint64_t sum = 0;

    for (const struct allocation *at = current_context->allocations; at != NULL; at = at->next)
        sum += at->bytes;
    return sum;
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    int result = check_context(free_bytes != NULL && total_bytes != NULL);

    if (result != CUDA_OK)
        return result;
    const struct gpu *gpu = current_context->gpu;
    double used_mib = timeline_level(&gpu->timeline, clock_now_ns()).of[Q_MEMORY_USED_MIB];
    size_t used = (size_t)(used_mib * MIB) + allocated_bytes();
    *total_bytes = (gpu_profile(gpu)->memory_mib - gpu_profile(gpu)->reserved_mib) * MIB;
    *free_bytes = used < *total_bytes ? *total_bytes - used : 0;
    return CUDA_OK;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
    static uint64_t next_address = FIRST_ADDRESS;
    size_t free_bytes = 0, total_bytes = 0;
    int result = address != NULL && bytes > 0 ? cuMemGetInfo_v2(&free_bytes, &total_bytes)
                                              : CUDA_INVALID_VALUE;

    if (result != CUDA_OK)
        return result;
    const struct defects *defects = &current_context->gpu->defects;
    if (bytes > free_bytes ||
        (defects->limits_allocation && allocated_bytes() + bytes > defects->allocatable_bytes))
        return CUDA_OUT_OF_MEMORY;
    struct allocation *made = xcalloc(1, sizeof(*made));
    *made = (struct allocation){.next = current_context->allocations,
                                .address = next_address,
                                .bytes = bytes,
                                .held = bytes < LARGE_BYTES ? xcalloc(1, bytes) : NULL};
    for (const struct allocation *at = made->next; at != NULL; at = at->next) {
        if (at->held == NULL && at->offset + at->bytes > made->offset)
            made->offset = at->offset + at->bytes;
    }
    current_context->allocations = made;
    /* With a gap after each, so that nothing can count on their being neighbours. */
    next_address += (bytes / LARGE_BYTES + 1) * LARGE_BYTES;
    *address = made->address;
    return CUDA_OK;
}

static void unlink_and_free(struct allocation **link)
{
    struct allocation *gone = *link;

    *link = gone->next;
    free(gone->held);
    free(gone);
}

int cuMemFree_v2(uint64_t address)
{
    int result = check_context(true);

    if (result != CUDA_OK)
        return result;
    for (struct allocation **link = &current_context->allocations; *link; link = &(*link)->next) {
        if ((*link)->address == address) {
            unlink_and_free(link);
            return CUDA_OK;
        }
    }
    return CUDA_INVALID_VALUE;
}

void free_allocations(struct cuda_context *context)
{
    while (context->allocations != NULL)
        unlink_and_free(&context->allocations);
}

int cuMemAllocHost_v2(void **memory, size_t bytes)
{
    int result = check_context(memory != NULL && bytes > 0);

    if (result == CUDA_OK)
        *memory = xcalloc(1, bytes);
    return result;
}

int cuMemFreeHost(void *memory)
{
    free(memory);
    return check_context(true);
}

int cuMemsetD8_v2(uint64_t address, unsigned char value, size_t bytes)
{
    void *held = held_bytes(address, bytes);

    if (held != NULL)
        memset(held, value, bytes);
    return check_context(held != NULL);
}

uint64_t contents_word(const struct contents *contents, uint64_t word)
{
    if (contents->kind == HOLDS_HOST_WORDS)
        return contents->host[word];
    return pattern_word(contents->pattern, contents->first_index + word);
}

uint64_t contents_changes(const struct contents *contents, uint64_t word)
{
    for (size_t i = 0; i < contents->change_count; i++) {
        if (contents->changes[i].word == word)
            return contents->changes[i].bits;
    }
    return 0;
}

bool contents_invert(struct contents *contents, uint64_t word, uint64_t bits)
{
    size_t i = 0;

    while (i < contents->change_count && contents->changes[i].word != word)
        i++;
    if (i == MAX_CHANGES)
        return false;
    contents->change_count += i == contents->change_count;
    contents->changes[i].word = word;
    contents->changes[i].bits ^= bits;
    return true;
}
