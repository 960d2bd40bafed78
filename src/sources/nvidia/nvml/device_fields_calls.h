/* The NVML functions that serve device fields, behind one signature. */
#pragma once

#include "model/fields/measurement.h"
#include "model/fields/nvml_recipe.h"
#include "sources/nvidia/abi/nvml.h"

enum {
    ANSWER_PARTS = 7,
    ANSWER_TEXTS = 2,
};

/* What one call gave, in the driver's units. */
struct device_answer {
    struct reason why;
    uint64_t parts[ANSWER_PARTS];
    bool is_signed; /* the parts are in two's complement */
    bool is_fixed;  /* it cannot change on this GPU, whatever the call's usual lifetime */
    bool given_up;  /* it takes many calls, and they were not all made in time */
    char texts[ANSWER_TEXTS][VALUE_TEXT_SIZE];
    const struct reason *missing[ANSWER_PARTS]; /* why a part is not there; lasts */
};

/* For any recipe that is not part of the batch of field values. */
void device_call(struct nvml_device *device, struct nvml_recipe recipe, int64_t give_up_ns,
                 struct device_answer *answer);

/* For how long a good answer stays true: 0 for a reading of the moment, NEVER for a fixed fact. */
int64_t device_call_lifetime_ns(enum nvml_call call);
