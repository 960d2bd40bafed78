#include "tools/top/measures.h"

#include "model/fields/field.h"
#include "model/history_columns.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const struct {
    const char *label, *unit;
    double scale;
    uint16_t ids[2];
} measures[MEASURE_COUNT] = {
    [MEASURE_UTIL] = {"Util", "%", 1, {FIELD_GPU_UTIL}},
    [MEASURE_SM] = {"SM", "%", 100, {FIELD_SM}},
    [MEASURE_TENSOR] = {"Tensor", "%", 100, {FIELD_TENSOR}},
    [MEASURE_DRAM] = {"DRAM", "%", 100, {FIELD_DRAM}},
    [MEASURE_PCIE] = {"PCIe", "B/s", 1, {FIELD_PCIE_TX, FIELD_PCIE_RX}},
    [MEASURE_NVLINK] = {"NVLink", "B/s", 1, {FIELD_NVLINK_TX, FIELD_NVLINK_RX}},
    [MEASURE_MEMORY] = {"Memory", " GiB", 1.0 / 1024, {FIELD_MEMORY_USED}},
    [MEASURE_MEMORY_TOTAL] = {"Memory size", " GiB", 1.0 / 1024, {FIELD_MEMORY_TOTAL}},
    [MEASURE_POWER] = {"Power", " W", 1, {FIELD_POWER}},
    [MEASURE_POWER_LIMIT] = {"Power limit", " W", 1, {FIELD_POWER_LIMIT}},
    [MEASURE_TEMPERATURE] = {"Temperature", " C", 1, {FIELD_TEMPERATURE}},
    [MEASURE_CLOCK] = {"Clock", " MHz", 1, {FIELD_SM_CLOCK}},
    [MEASURE_MEMORY_CLOCK] = {"Memory clock", " MHz", 1, {FIELD_MEMORY_CLOCK}},
    [MEASURE_CLOCK_EVENTS] = {"Clock limit", "", 1, {FIELD_CLOCK_EVENTS}},
};

enum {
    EVENT_IDLE = 0x1
};

/* NVML's bits, the gravest first. */
static const struct {
    uint32_t bits;
    const char *word, *phrase;
} causes[] = {
    {EVENTS_POWER_BRAKE, "brake", "the power brake"},
    {EVENTS_HEAT, "heat", "temperature"},
    {EVENTS_HARDWARE, "hw", "a hardware slowdown"},
    {EVENTS_POWER_LIMIT, "power", "the power limit"},
    {0x10, "sync", "sync boost"},
    {0x102, "set", "a clock setting"},
    {~UINT32_C(0x1ff), "other", "another cause"},
    {EVENT_IDLE, "idle", "idleness"},
};

scalar_array measure_field_ids(struct arena *arena)
{
    scalar_array ids = {0};

    for (enum top_measure measure = 0; measure < MEASURE_COUNT; measure++) {
        for (size_t i = 0; i < 2 && measures[measure].ids[i] != 0; i++)
            *ARRAY_ADD(arena, &ids) = scalar_integer(measures[measure].ids[i]);
    }
    return ids;
}

const char *measure_label(enum top_measure measure)
{
    return measures[measure].label;
}

const char *measure_unit(enum top_measure measure)
{
    return measures[measure].unit;
}

bool measure_is_per_instance(enum top_measure measure)
{
    return field_is_per_instance(field_by_id(measures[measure].ids[0]));
}

double measure_value(const doc_fields *fields, enum top_measure measure)
{
    double sum = 0;

    for (size_t i = 0; i < 2 && measures[measure].ids[i] != 0; i++) {
        struct optional_real number = doc_field_number(fields, measures[measure].ids[i]);
        sum += number.known ? number.value : NAN;
    }
    return sum * measures[measure].scale;
}

const struct doc_reason *measure_reason(const doc_fields *fields, enum top_measure measure)
{
    for (size_t i = 0; i < 2 && measures[measure].ids[i] != 0; i++) {
        const struct doc_field *field = doc_find_field(fields, measures[measure].ids[i]);
        if (field != NULL && field->reason != NULL)
            return field->reason;
    }
    return NULL;
}

static int decimals_for(double value)
{
    return value > 0 && value < 9.95 ? 1 : 0;
}

static void format_rate(double value, char out[FIGURE_SIZE])
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T"};
    size_t prefix = 0;

    for (; value >= 999.5 && prefix + 1 < ARRAY_LEN(prefixes); prefix++)
        value /= 1000;
    snprintf(out, FIGURE_SIZE, "%.*f%s", decimals_for(value), value, prefixes[prefix]);
}

void measure_format(enum top_measure measure, double value, char out[FIGURE_SIZE])
{
    if (isnan(value))
        text_copy(out, FIGURE_SIZE, MISSING_MARK);
    else if (measure == MEASURE_PCIE || measure == MEASURE_NVLINK)
        format_rate(value, out);
    else if (measure <= MEASURE_DRAM && value > 0 && value < 1)
        text_copy(out, FIGURE_SIZE, "<1");
    else
        snprintf(out, FIGURE_SIZE, "%.*f", measure == MEASURE_MEMORY ? decimals_for(value) : 0,
                 value);
}

void clock_events_format(double events, bool in_full, char out[FIGURE_SIZE])
{
    size_t length = 0;

    text_copy(out, FIGURE_SIZE, isnan(events) ? MISSING_MARK : in_full ? "nothing" : "none");
    for (size_t i = 0; i < ARRAY_LEN(causes) && events > 0 && length < FIGURE_SIZE; i++) {
        if (((uint64_t)events & causes[i].bits) == 0)
            continue;
        length += (size_t)snprintf(out + length, FIGURE_SIZE - length, "%s%s", length ? ", " : "",
                                   in_full ? causes[i].phrase : causes[i].word);
        if (!in_full)
            return;
    }
}

bool clock_events_hinder(double events)
{
    return events > EVENT_IDLE;
}

void process_memory_format(const struct doc_process *process, char out[FIGURE_SIZE])
{
    if (process->memory_bytes.known)
        snprintf(out, FIGURE_SIZE, "%.0f MiB", (double)process->memory_bytes.value / (double)MIB);
    else
        text_copy(out, FIGURE_SIZE, MISSING_MARK);
}
