#include "tracer/activity.h"

#include "sources/nvidia/abi/cupti.h"
#include "tracer/link.h"

#include <stdatomic.h>

/*
 * CUPTI keeps a buffer while one of its kernels has not finished, and on a busy GPU that is until
 * the buffer is full. So the size follows the rate of launches, and a kill loses little.
 */
enum {
    SMALLEST_BUFFER = 2048,
    LARGEST_BUFFER = 1 << 20,
    BUFFERS_PER_FLUSH = 4,
    LAUNCHES_REMEMBERED = 1 << 21,
};

static const int kinds[] = {CUPTI_ACTIVITY_KERNEL, CUPTI_ACTIVITY_COPY, CUPTI_ACTIVITY_MEMSET,
                            CUPTI_ACTIVITY_PEER_COPY};

static atomic_size_t buffer_bytes = SMALLEST_BUFFER, buffers_given, untimed;
static _Atomic uint64_t launches[LAUNCHES_REMEMBERED]; /* a call's number, then its range */

void activity_note_launch(uint32_t correlation, uint32_t range)
{
    atomic_store_explicit(&launches[correlation % LAUNCHES_REMEMBERED],
                          (uint64_t)correlation << 32 | range, memory_order_relaxed);
}

static uint32_t range_of(uint32_t correlation)
{
    uint64_t launch =
        atomic_load_explicit(&launches[correlation % LAUNCHES_REMEMBERED], memory_order_relaxed);

    return launch >> 32 == correlation ? (uint32_t)launch : 0;
}

static void give_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *size = buffer_bytes;
    *buffer = malloc(*size); /* with none, CUPTI drops records and counts them */
    *most_records = 0;
    if (++buffers_given % BUFFERS_PER_FLUSH == 0 && *size < LARGEST_BUFFER)
        buffer_bytes = 2 * *size;
}

static const char *copy_name(const struct cupti_copy_record *copy)
{
    switch (copy->direction) {
    case CUPTI_COPY_TO_DEVICE:
        return copy->from_memory == CUPTI_MEMORY_PAGEABLE ? COPY_TO_GPU COPY_PAGEABLE : COPY_TO_GPU;
    case CUPTI_COPY_TO_HOST:
        return copy->to_memory == CUPTI_MEMORY_PAGEABLE ? COPY_TO_HOST COPY_PAGEABLE : COPY_TO_HOST;
    case CUPTI_COPY_WITHIN_DEVICE:
        return COPY_WITHIN_GPU;
    case CUPTI_COPY_TO_PEER:
        return COPY_TO_PEER;
    default:
        return COPY_OTHER;
    }
}

/* The records have these members in common, but in different places. */
#define EVENT_OF(record, event_kind, text, how_much)                \
    ((struct trace_event){.start_ns = (record)->start_ns,           \
                          .end_ns = (record)->end_ns,               \
                          .amount = (how_much),                     \
                          .kind = (event_kind),                     \
                          .device = (record)->device,               \
                          .name = link_work_name(text),             \
                          .range = range_of((record)->correlation), \
                          .stream = (record)->stream,               \
                          .graph = (record)->graph})

static void take_record(const struct cupti_record *record)
{
    const struct cupti_kernel_record *kernel = (const void *)record;
    const struct cupti_copy_record *copy = (const void *)record;
    const struct cupti_peer_copy_record *peer = (const void *)record;
    const struct cupti_memset_record *fill = (const void *)record;
    struct trace_event event;

    if (record->kind == CUPTI_ACTIVITY_KERNEL)
        event = EVENT_OF(kernel, EVENT_KERNEL, kernel->name ? kernel->name : "(no name)",
                         (uint64_t)kernel->grid_x * (uint64_t)kernel->grid_y *
                             (uint64_t)kernel->grid_z);
    else if (record->kind == CUPTI_ACTIVITY_COPY)
        event = EVENT_OF(copy, EVENT_COPY, copy_name(copy), copy->bytes);
    else if (record->kind == CUPTI_ACTIVITY_PEER_COPY)
        event = EVENT_OF(peer, EVENT_COPY, COPY_TO_PEER, peer->bytes);
    else if (record->kind == CUPTI_ACTIVITY_MEMSET)
        event = EVENT_OF(fill, EVENT_MEMSET, "memset", fill->bytes);
    else
        return;
    if (event.start_ns == 0 || event.end_ns < event.start_ns)
        untimed++;
    else
        link_send(TRACE_EVENT, &event, sizeof(event));
}

static void take_buffer(struct cuda_context *context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t used)
{
    struct cupti_record *record = NULL;

    (void)context, (void)stream, (void)size;
    while (used > 0 && cupti_trace.cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_OK)
        take_record(record);
    free(buffer);
}

enum status activity_start(struct reason *why)
{
    if (cupti_check(CUPTI_TRACE(cuptiActivityRegisterCallbacks, (give_buffer, take_buffer)), why) !=
            STATUS_OK ||
        cupti_check(CUPTI_TRACE(cuptiActivityEnable, (kinds[0])), why) != STATUS_OK)
        return why->status;
    for (size_t i = 1; i < ARRAY_LEN(kinds); i++) {
        if (cupti_check(CUPTI_TRACE(cuptiActivityEnable, (kinds[i])), why) != STATUS_OK)
            link_note(NOTE_KERNELS, "has some of its copies left out: %s", why->text);
    }
    return STATUS_OK;
}

void activity_flush(void)
{
    size_t size = buffer_bytes;

    CUPTI_TRACE(cuptiActivityFlushAll, (0));
    if (size > SMALLEST_BUFFER)
        buffer_bytes = size / 2;
}

void activity_stop(void)
{
    size_t dropped = 0;

    for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
        CUPTI_TRACE(cuptiActivityDisable, (kinds[i]));
    CUPTI_TRACE(cuptiActivityFlushAll, (CUPTI_FLUSH_FORCED));
    CUPTI_TRACE(cuptiActivityGetNumDroppedRecords, (NULL, 0, &dropped));
    if (dropped + untimed > 0)
        link_note(NOTE_KERNELS,
                  "has %zu kernels or copies left out: they had not finished, or CUPTI lost them",
                  dropped + untimed);
}
