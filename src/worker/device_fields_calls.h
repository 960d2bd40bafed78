/* The NVML functions that serve device fields, behind one signature. */
#pragma once

#include "driver/nvml.h"
#include "fields/measurement.h"
#include "fields/nvml_recipe.h"

/* What one call gave, in the driver's units. */
struct device_answer {
    struct reason why;
    uint64_t parts[MEMORY_PARTS];
    int part_count; /* an older driver may give fewer than a recipe needs */
    char text[VALUE_TEXT_SIZE];
};

/* For any recipe that is not part of the batch of field values. */
void device_call(struct nvml_device *device, struct nvml_recipe recipe,
                 struct device_answer *answer);
