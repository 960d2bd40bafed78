/* What a job measures on each entity, one row each. The keys are public, in reports and on disk. */
#pragma once

#include "model/fields/field.h"

enum measure_kind {
    MEASURE_GAUGE,
    MEASURE_PROFILING,
    MEASURE_ENERGY,
    MEASURE_ERRORS,
    MEASURE_THROTTLING,
    MEASURE_PROCESSES,
    MEASURE_XIDS,
};

struct measure {
    const char *key;
    enum measure_kind kind;
    unsigned field_id; /* 0 for the process list */
    double scale;      /* from the field's unit to the key's */
};

/* Power comes before energy, which needs its sample. */
enum measure_row {
    ROW_POWER,
    ROW_ENERGY,
    ROW_PROCESSES,
    ROW_XIDS,
    ROW_SM_CLOCK,
    ROW_MEMORY_CLOCK,
    ROW_GPU_UTILIZATION,
    ROW_MEMORY_UTILIZATION,
    ROW_MEMORY_USED,
    ROW_GRAPHICS,
    ROW_SM,
    ROW_OCCUPANCY,
    ROW_TENSOR,
    ROW_DRAM,
    ROW_FP64,
    ROW_FP32,
    ROW_FP16,
    ROW_PCIE_TX,
    ROW_PCIE_RX,
    ROW_NVLINK_TX,
    ROW_NVLINK_RX,
    ROW_ECC_SINGLE_BIT,
    ROW_ECC_DOUBLE_BIT,
    ROW_PCIE_REPLAYS,
    ROW_THROTTLED_POWER,
    ROW_THROTTLED_THERMAL,
    ROW_THROTTLED_SYNC_BOOST,
    ROW_THROTTLED_BOARD_LIMIT,
    ROW_THROTTLED_LOW_UTILIZATION,
    ROW_THROTTLED_RELIABILITY,
    MEASURE_ROWS
};

extern const struct measure measures[MEASURE_ROWS];

const struct field *measure_field(const struct measure *measure);
