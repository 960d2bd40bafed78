#include "tools/capture/event_block.h"

#include "tools/capture/capture.h"

enum {
    KIND,
    WAIT,
    LENGTH,
    AMOUNT,
    PROCESS,
    NAME,
    RANGE,
    STREAM,
    GRAPH,
    NUMBER_COUNT
};

enum {
    DIGIT_BITS = 7,
    MORE = 1 << DIGIT_BITS,
    LONGEST_NUMBER_BYTES = 10
};

void event_encode(struct buffer *block, int64_t previous_ns, const struct capture_event *event)
{
    const uint64_t numbers[NUMBER_COUNT] = {
        [KIND] = event->kind,
        [WAIT] = (uint64_t)(event->start_ns - previous_ns),
        [LENGTH] = (uint64_t)(event->end_ns - event->start_ns),
        [AMOUNT] = event->amount,
        [PROCESS] = event->process,
        [NAME] = event->name,
        [RANGE] = event->range,
        [STREAM] = event->stream,
        [GRAPH] = event->graph,
    };
    uint8_t bytes[NUMBER_COUNT * LONGEST_NUMBER_BYTES];
    size_t length = 0;

    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        uint64_t rest = numbers[i];
        for (; rest >= MORE; rest >>= DIGIT_BITS)
            bytes[length++] = (uint8_t)(rest | MORE);
        bytes[length++] = (uint8_t)rest;
    }
    buffer_append(block, bytes, length);
}

static bool take_number(const uint8_t **at, const uint8_t *end, uint64_t *out)
{
    *out = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += DIGIT_BITS) {
        uint8_t byte = *(*at)++;
        *out |= (uint64_t)(byte & (MORE - 1)) << shift;
        if (byte < MORE)
            return true;
    }
    return false;
}

bool event_decode(const uint8_t **at, const uint8_t *end, struct capture_event *event)
{
    uint64_t numbers[NUMBER_COUNT];

    for (size_t i = 0; i < NUMBER_COUNT; i++) {
        if (!take_number(at, end, &numbers[i]) || (i >= PROCESS && numbers[i] > UINT32_MAX))
            return false;
    }
    if (numbers[KIND] >= EVENT_KIND_COUNT || numbers[WAIT] > LONGEST_CAPTURE_NS ||
        numbers[LENGTH] > LONGEST_CAPTURE_NS)
        return false;
    event->kind = (enum event_kind)numbers[KIND];
    event->start_ns += (int64_t)numbers[WAIT];
    event->end_ns = event->start_ns + (int64_t)numbers[LENGTH];
    event->amount = numbers[AMOUNT];
    event->process = (uint32_t)numbers[PROCESS];
    event->name = (uint32_t)numbers[NAME];
    event->range = (uint32_t)numbers[RANGE];
    event->stream = (uint32_t)numbers[STREAM];
    event->graph = (uint32_t)numbers[GRAPH];
    return event->end_ns <= LONGEST_CAPTURE_NS;
}
