/* The device fields that are made from entries of the batch: plain values, sums and totals. */
#pragma once

#include "sources/nvidia/nvml/device_batch.h"

/* Adds the entries that the recipe needs. */
void values_ask(struct value_batch *batch, struct nvml_recipe recipe);

/* Once the batch has been read. `had_value` is whether an earlier round gave one. */
void values_take(struct value_batch *batch, const struct field *field, bool had_value,
                 struct measurement *out);
