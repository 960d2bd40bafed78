/* How NVML gives a device field. The worker carries recipes out. */
#pragma once

#include <stdint.h>

enum nvml_call {
    CALL_NONE,

    /* Entries of the one batch of field values: `argument` is NVML's id and `part` the scope. */
    CALL_VALUE,
    CALL_SENSOR,     /* reads 0 where the sensor is missing */
    CALL_THROUGHPUT, /* the rate of two totals in KiB: `argument` and the id after it */

    /* Functions of their own: `argument` is passed on and `part` picks one of the results. */
    CALL_DRIVER_VERSION,
    CALL_NVML_VERSION,
    CALL_BRAND,
    CALL_SERIAL,
    CALL_INFOROM,
    CALL_INFOROM_IMAGE,
    CALL_VBIOS,
    CALL_CLOCK,
    CALL_CLOCK_EVENTS,
    CALL_TEMPERATURE,
    CALL_POWER,
    CALL_POWER_LIMIT,
    CALL_PCIE_REPLAYS,
    CALL_UTILIZATION, /* part 0 is the GPU and part 1 its memory */
    CALL_ENCODER,
    CALL_DECODER,
    CALL_MEMORY,
    CALL_RETIRED_PAGES,
    CALL_VGPU_LICENSE,
    CALL_COUNT
};

enum nvml_memory_part {
    MEMORY_TOTAL,
    MEMORY_FREE,
    MEMORY_USED,
    MEMORY_RESERVED,
    MEMORY_PARTS
};

enum {
    ALL_LINKS = -1 /* as a scope */
};

struct nvml_recipe {
    uint8_t call; /* enum nvml_call */
    int8_t part;
    uint16_t argument;
};
