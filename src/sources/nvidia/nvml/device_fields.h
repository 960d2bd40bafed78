/* Reading KIND_DEVICE fields from NVML. */
#pragma once

#include "model/fields/measurement.h"
#include "sources/nvidia/abi/nvml.h"

struct device_reader;

/* One for each GPU. It remembers the answers that do not change. */
struct device_reader *device_reader_new(struct nvml_device *device);
void device_reader_free(struct device_reader *reader);

/* How long a round may keep its lane from more urgent fields. */
struct round_terms {
    int64_t stop_ns;    /* fields that have not been begun by then are put off, except the first */
    size_t guest_count; /* the last so many fields may each take only `guest_patience_ns` */
    int64_t guest_patience_ns;
    /* Reads a field that is about other GPUs or about processes. */
    void (*read_other)(void *context, struct measurement *out, int64_t give_up_ns);
    void *context;
};

/*
 * Fills in each measurement in turn, whose `field_id` is set and the rest zeroed. Fields succeed or
 * fail independently, and those that share a driver call share one. A rate gets its totals.
 */
void device_reader_read(struct device_reader *reader, struct measurement *measurements,
                        size_t count, const struct round_terms *terms);
