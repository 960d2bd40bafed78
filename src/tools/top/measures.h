/* What top shows of a GPU, and how each is read from the status document. */
#pragma once

#include "model/documents/status.h"

enum top_measure {
    MEASURE_UTIL,
    MEASURE_SM,
    MEASURE_TENSOR,
    MEASURE_DRAM,
    MEASURE_PCIE,
    MEASURE_NVLINK,
    MEASURE_MEMORY,
    MEASURE_MEMORY_TOTAL,
    MEASURE_POWER,
    MEASURE_POWER_LIMIT,
    MEASURE_TEMPERATURE,
    MEASURE_CLOCK,
    MEASURE_MEMORY_CLOCK,
    MEASURE_CLOCK_EVENTS,
    MEASURE_COUNT
};

enum {
    FIGURE_SIZE = 96
};
#define MISSING_MARK "-"

/* The ids to watch. */
scalar_array measure_field_ids(struct arena *arena);

const char *measure_label(enum top_measure measure);
const char *measure_unit(enum top_measure measure);
bool measure_is_per_instance(enum top_measure measure);

/* NAN if it is missing. A link's value is the sum of both directions. */
double measure_value(const doc_fields *fields, enum top_measure measure);

/* Why it is missing; NULL if it is not, or if the document does not hold its fields. */
const struct doc_reason *measure_reason(const doc_fields *fields, enum top_measure measure);

/* The value without its unit, in at most five characters; or MISSING_MARK. */
void measure_format(enum top_measure measure, double value, char out[FIGURE_SIZE]);

/* What holds the clocks down: the gravest cause in one word, or every cause in full. */
void clock_events_format(double events, bool in_full, char out[FIGURE_SIZE]);

/* Whether a cause other than idleness is among them. */
bool clock_events_hinder(double events);

/* A process's memory with its unit, or MISSING_MARK. */
void process_memory_format(const struct doc_process *process, char out[FIGURE_SIZE]);
