/* Reading KIND_DEVICE fields from NVML. */
#pragma once

#include "driver/nvml.h"
#include "fields/measurement.h"

struct device_reader;

/* One per GPU and thread. It remembers the last totals of the fields that are rates. */
struct device_reader *device_reader_new(struct nvml_device *device);
void device_reader_free(struct device_reader *reader);

/*
 * Fills in each measurement, whose `field_id` is set and the rest zeroed. Fields succeed or fail
 * independently, and those that share a driver call share one. A rate is pending at first.
 * FIELD_NVLINK_PEERS is left as it is.
 */
void device_reader_read(struct device_reader *reader, struct measurement *measurements,
                        size_t count);
