/* Copies. A large allocation can be copied whole, or a word at a time. */
#include "cuda/memory.h"
#include "cuda/work.h"

#include <string.h>

#define CORRUPTED_BITS (UINT64_C(1) << 17)

/* Where the last copy to the host went. Until the caller has waited for it, a repeat is free. */
static struct {
    const void *to;
    uint64_t from, waits;
} delivered;

static struct allocation *whole_allocation(const struct cuda_context *context, uint64_t address,
                                           size_t bytes)
{
    struct allocation *found = find_allocation(context, address, bytes);

    return found != NULL && found->held == NULL && found->bytes == bytes ? found : NULL;
}

static struct contents carry(struct contents contents, size_t bytes, const struct gpu *gpu,
                             enum copy_path path)
{
    contents.was_copied = true;
    if (gpu->defects.corrupt_copies == path)
        contents_invert(&contents, bytes / 8 / 3, CORRUPTED_BITS);
    return contents;
}

static void take_time(enum task_kind kind, size_t bytes, struct phase work)
{
    queue_add(current_context, &(struct task){.kind = kind, .amount = bytes, .work = work});
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void *from, size_t bytes, struct cuda_stream *stream)
{
    struct allocation *target = whole_allocation(current_context, to, bytes);
    int result = check_context(from != NULL && stream == NULL && target != NULL);

    if (result != CUDA_OK)
        return result;
    target->contents = carry((struct contents){.kind = HOLDS_HOST_WORDS, .host = from}, bytes,
                             current_context->gpu, PATH_TO_GPU);
    take_time(TASK_COPY_TO_GPU, bytes, work_of_copy(current_context->gpu, Q_PCIE_RX, bytes));
    return CUDA_OK;
}

static void deliver(uint64_t *to, const struct contents *contents, size_t bytes)
{
    const struct word_pattern pattern = contents->pattern;

    if (contents->kind == HOLDS_PATTERN) {
        for (uint64_t i = 0, first = contents->first_index; i < bytes / 8; i++)
            to[i] = pattern_word(pattern, first + i);
    } else if (contents->kind == HOLDS_HOST_WORDS && contents->host != to) {
        memmove(to, contents->host, bytes);
    }
    for (size_t i = 0; i < contents->change_count; i++)
        to[contents->changes[i].word] ^= contents->changes[i].bits;
}

int cuMemcpyDtoHAsync_v2(void *to, uint64_t from, size_t bytes, struct cuda_stream *stream)
{
    const struct allocation *source = whole_allocation(current_context, from, bytes);
    int result = check_context(to != NULL && stream == NULL && source != NULL);

    if (result != CUDA_OK)
        return result;
    if (delivered.to != to || delivered.from != from || delivered.waits != current_context->waits) {
        struct contents contents =
            carry(source->contents, bytes, current_context->gpu, PATH_FROM_GPU);
        deliver(to, &contents, bytes);
        delivered.to = to;
        delivered.from = from;
        delivered.waits = current_context->waits;
    }
    take_time(TASK_COPY_TO_HOST, bytes, work_of_copy(current_context->gpu, Q_PCIE_TX, bytes));
    return CUDA_OK;
}

int cuMemcpyPeerAsync(uint64_t to, struct cuda_context *to_context, uint64_t from,
                      struct cuda_context *from_context, size_t bytes, struct cuda_stream *stream)
{
    struct allocation *target = whole_allocation(to_context, to, bytes);
    const struct allocation *source = whole_allocation(from_context, from, bytes);
    int result = check_context(stream == NULL && target != NULL && source != NULL);

    if (result != CUDA_OK)
        return result;
    const struct gpu *peer = (to_context == current_context ? from_context : to_context)->gpu;
    target->contents = carry(source->contents, bytes, to_context->gpu, PATH_PEER);
    if (current_context->reaches[peer->index])
        take_time(TASK_COPY_TO_PEER, bytes,
                  work_of_peer_copy(current_context->gpu, peer,
                                    to_context == current_context ? Q_NVLINK_RX : Q_NVLINK_TX,
                                    bytes));
    else
        take_time(TASK_COPY_TO_PEER, bytes,
                  work_of_copy(current_context->gpu, Q_PCIE_TX, 2 * bytes));
    return CUDA_OK;
}

/* The two calls that wait are for a few bytes, and take no time. */
static int exchange(uint64_t address, void *to, const void *from, size_t bytes)
{
    struct allocation *found = find_allocation(current_context, address, bytes);
    int result = check_context(found != NULL && (to != NULL || from != NULL) &&
                               (found->held != NULL || (bytes == 8 && address % 8 == 0)));

    if (result != CUDA_OK)
        return result;
    uint64_t at = address - found->address;
    uint64_t before = found->held ? 0
                                  : contents_word(&found->contents, at / 8) ^
                                        contents_changes(&found->contents, at / 8);
    uint64_t word = before;
    void *place = found->held != NULL ? found->held + at : (void *)&word;
    if (from != NULL)
        memcpy(place, from, bytes);
    if (to != NULL)
        memcpy(to, place, bytes);
    return word == before || contents_invert(&found->contents, at / 8, word ^ before)
               ? CUDA_OK
               : CUDA_INVALID_VALUE;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t bytes)
{
    return exchange(to, NULL, from, bytes);
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes)
{
    return exchange(from, to, NULL, bytes);
}
