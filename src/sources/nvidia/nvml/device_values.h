/* The device fields that are made from entries of the batch: plain values, sums and rates. */
#pragma once

#include "sources/nvidia/nvml/device_batch.h"

/* What earlier rounds gave for one field. Starts zeroed. */
struct value_history {
    bool had_value;                  /* the caller keeps this one */
    int64_t totals[2], totals_at_ns; /* of a rate; the time is 0 if there are none */
};

/* Adds the entries that the recipe needs. */
void values_ask(struct value_batch *batch, struct nvml_recipe recipe);

/* Once the batch has been read. */
void values_take(const struct value_batch *batch, const struct field *field,
                 struct value_history *history, struct measurement *out);
