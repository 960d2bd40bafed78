#include "sources/nvidia/loads/sweep.h"

#include "sources/nvidia/loads/driver.h"

#include <inttypes.h>

extern const char sweep_ptx[];

enum status swept_memory_open(struct swept_memory *memory, struct load_device *device,
                              struct reason *why)
{
    *memory = (struct swept_memory){.device = device};
    if (load_device_enter(device, why) != STATUS_OK ||
        load_find_kernel(device, sweep_ptx, "sweep", &memory->kernel, why) != STATUS_OK ||
        !SUCCEEDS(cuMemAlloc_v2, (&memory->report, sizeof(struct sweep_report))))
        return why->status;
    return STATUS_OK;
}

void swept_memory_free(struct swept_memory *memory)
{
    if (memory->report != 0) {
        CUDA(cuCtxSetCurrent, (memory->device->context));
        CUDA(cuMemFree_v2, (memory->report));
    }
    for (size_t i = 0; i < memory->chunk_count; i++)
        CUDA(cuMemFree_v2, (memory->chunks[i].address));
    free(memory->chunks);
    *memory = (struct swept_memory){0};
}

enum status swept_memory_add(struct swept_memory *memory, uint64_t bytes, struct reason *why)
{
    struct memory_chunk chunk = {.bytes = bytes};

    if (!SUCCEEDS(cuMemAlloc_v2, (&chunk.address, bytes)))
        return why->status;
    memory->chunks = xrealloc(memory->chunks, memory->chunk_count + 1, sizeof(chunk));
    memory->chunks[memory->chunk_count++] = chunk;
    memory->bytes += bytes;
    return STATUS_OK;
}

/* 0 if the offset is beyond the memory. */
static uint64_t address_of(const struct swept_memory *memory, uint64_t offset)
{
    for (size_t i = 0; i < memory->chunk_count; i++) {
        if (offset < memory->chunks[i].bytes)
            return memory->chunks[i].address + offset;
        offset -= memory->chunks[i].bytes;
    }
    return 0;
}

/* The index at which a pattern with an odd factor has this word. */
static uint64_t index_of(struct word_pattern pattern, uint64_t word)
{
    uint64_t inverse = pattern.factor; /* right in its low 3 bits, and each step doubles that */

    for (int i = 0; i < 5; i++)
        inverse *= 2 - pattern.factor * inverse;
    word ^= pattern.mask;
    return (word ^ word >> 32) * inverse;
}

void wrong_words_list(struct wrong_words *wrong, const struct sweep *sweep, uint64_t bytes,
                      struct wrong_word word)
{
    /* The other address may have had its turn in this sweep already. */
    const struct word_pattern written[] = {sweep->read, sweep->write};

    if (wrong->listed == MAX_WRONG_WORDS)
        return;
    word.expected = pattern_word(sweep->read, word.offset / 8);
    TEXT_COPY(word.pattern, sweep->name);
    for (size_t i = 0; i < (sweep->flags & SWEEP_WRITES ? 2U : 1U); i++) {
        uint64_t index = index_of(written[i], word.found);
        if (written[i].factor % 2 == 1 && index < bytes / 8 && index != word.offset / 8) {
            word.is_alias = true;
            word.alias_offset = index * 8;
        }
    }
    wrong->list[wrong->listed++] = word;
}

static enum status launch_all(const struct swept_memory *memory, struct sweep sweep,
                              struct reason *why)
{
    bool descends = sweep.flags & SWEEP_DESCENDS;
    uint64_t report = memory->report, done_bytes = 0;

    for (size_t i = 0; i < memory->chunk_count; i++) {
        struct memory_chunk chunk = memory->chunks[descends ? memory->chunk_count - 1 - i : i];
        uint64_t first = (descends ? memory->bytes - done_bytes - chunk.bytes : done_bytes) / 8;
        void *parameters[] = {
            &chunk.address,    &first,  &sweep.read.factor, &sweep.read.mask, &sweep.write.factor,
            &sweep.write.mask, &report, &sweep.flags};
        if (load_launch(memory->kernel, chunk.bytes / SWEEP_BLOCK_BYTES, parameters, why) !=
            STATUS_OK)
            return why->status;
        done_bytes += chunk.bytes;
    }
    return STATUS_OK;
}

enum status sweep_run(const struct swept_memory *memory, const struct sweep *sweep, double *seconds,
                      struct wrong_words *wrong, struct reason *why)
{
    struct sweep_report report = {0};

    if (load_device_enter(memory->device, why) != STATUS_OK ||
        !SUCCEEDS(cuMemsetD8_v2, (memory->report, 0, sizeof(report))) ||
        load_timer_start(memory->device, why) != STATUS_OK ||
        launch_all(memory, *sweep, why) != STATUS_OK ||
        load_timer_stop(memory->device, seconds, why) != STATUS_OK ||
        !SUCCEEDS(cuMemcpyDtoH_v2, (&report, memory->report, sizeof(report))))
        return why->status;
    wrong->count += report.count;
    wrong->bits |= report.bits;
    for (size_t i = 0; i < report.count && i < MAX_WRONG_WORDS; i++) {
        struct wrong_word word = {.offset = report.list[i].index * 8,
                                  .found = report.list[i].found};
        word.address = address_of(memory, word.offset);
        wrong_words_list(wrong, sweep, memory->bytes, word);
    }
    return STATUS_OK;
}

enum status bit_flip_check(const struct bit_flip *flip, uint64_t bytes, struct reason *why)
{
    if (flip->wanted && (flip->bit > 63 || flip->offset % 8 != 0 || flip->offset >= bytes))
        return reason_set(why, STATUS_ERROR,
                          "cannot flip bit %u at offset %" PRIu64 ": the bit must be from 0 to 63, "
                          "and the offset a multiple of 8 under %" PRIu64,
                          flip->bit, flip->offset, bytes);
    return STATUS_OK;
}

enum status swept_memory_flip(const struct swept_memory *memory, const struct bit_flip *flip,
                              struct reason *why)
{
    uint64_t address = address_of(memory, flip->offset), word = 0;

    if (!SUCCEEDS(cuMemcpyDtoH_v2, (&word, address, sizeof(word))))
        return why->status;
    word ^= UINT64_C(1) << flip->bit;
    return cuda_check(CUDA(cuMemcpyHtoD_v2, (address, &word, sizeof(word))), why);
}
