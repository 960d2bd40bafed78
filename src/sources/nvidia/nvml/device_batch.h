/* NVML's numbered field values, read in one call. */
#pragma once

#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/nvml/number.h"

/* Starts zeroed. */
struct value_batch {
    struct nvml_field_value *entries;
    size_t count, capacity;
    struct reason why; /* of the call as a whole */
    int64_t asked_ns, read_ns;
    bool met_skipped; /* batch_get was asked for an entry that the driver left unanswered */
};

void batch_add(struct value_batch *batch, unsigned id,
               int scope); /* once, however often it is asked */
void batch_read(struct value_batch *batch, struct nvml_device *device);

/* For an entry that was added. False, with the reason, if it has no value. */
bool batch_get(struct value_batch *batch, unsigned id, int scope, struct number *out,
               struct reason *why);

void batch_clear(struct value_batch *batch);

/* Whether the driver means by this id what we do. Its version is kept in `version`, empty at first.
 */
bool batch_id_is_known(unsigned id, char version[NVML_TEXT_SIZE], struct reason *why);
