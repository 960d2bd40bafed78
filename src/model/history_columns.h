/* What the history keeps of each GPU, one row each. The keys are public, and the order is on disk.
 */
#pragma once

#include "model/fields/field.h"

enum history_column {
    COLUMN_UTILIZATION,
    COLUMN_MEMORY_UTILIZATION,
    COLUMN_SM,
    COLUMN_TENSOR,
    COLUMN_DRAM,
    COLUMN_POWER,
    COLUMN_POWER_LIMIT,
    COLUMN_TEMPERATURE,
    COLUMN_MEMORY_TEMPERATURE,
    COLUMN_SM_CLOCK,
    COLUMN_SM_CLOCK_LIMIT,
    COLUMN_MEMORY_CLOCK,
    COLUMN_CLOCK_EVENTS,
    COLUMN_MEMORY_USED,
    COLUMN_MEMORY_TOTAL,
    COLUMN_PCIE_TX,
    COLUMN_PCIE_RX,
    COLUMN_NVLINK_TX,
    COLUMN_NVLINK_RX,
    COLUMN_PCIE_GENERATION,
    COLUMN_PCIE_LANES,
    HISTORY_COLUMNS
};

#define ALL_HISTORY_COLUMNS ((UINT32_C(1) << HISTORY_COLUMNS) - 1) /* a bit for each */

/* Of COLUMN_CLOCK_EVENTS. */
enum {
    EVENTS_POWER_LIMIT = 0x4,
    EVENTS_HARDWARE = 0x8, /* the hardware also sets it beside the next two */
    EVENTS_HEAT = 0x60,
    EVENTS_POWER_BRAKE = 0x80,
    EVENTS_HARDWARE_SLOWDOWN = 0xc8, /* for heat, by the brake, or for no stated cause */
};

struct history_column_row {
    const char *key, *label, *unit;
    uint16_t field_id;
    unsigned every_seconds;
    double scale;     /* from the field's unit to the column's */
    double precision; /* of what is kept; 0 for three significant digits */
    double lowest;
};

extern const struct history_column_row history_columns[HISTORY_COLUMNS];

enum history_column history_column_by_key(const char *key); /* HISTORY_COLUMNS if there is none */
