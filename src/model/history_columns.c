#include "model/history_columns.h"

#include <string.h>

/* What moves slowly, or costs a call of its own, is read less often. */
const struct history_column_row history_columns[] = {
    [COLUMN_UTILIZATION] = {"gpu_utilization", "Utilisation", "%", FIELD_GPU_UTIL, 1, 1, 0.01, 0},
    [COLUMN_MEMORY_UTILIZATION] = {"memory_utilization", "Memory utilisation", "%", 204, 1, 1, 0.01,
                                   0},
    [COLUMN_SM] = {"sm_active", "SM activity", "%", FIELD_SM, 1, 100, 0.01, 0},
    [COLUMN_TENSOR] = {"tensor_active", "Tensor activity", "%", FIELD_TENSOR, 1, 100, 0.01, 0},
    [COLUMN_DRAM] = {"dram_active", "DRAM activity", "%", FIELD_DRAM, 1, 100, 0.01, 0},
    [COLUMN_POWER] = {"power", "Power", "W", FIELD_POWER, 1, 1, 0.1, 0},
    [COLUMN_POWER_LIMIT] = {"power_limit", "Power limit", "W", FIELD_POWER_LIMIT, 30, 1, 0.1, 0},
    [COLUMN_TEMPERATURE] = {"temperature", "Temperature", "°C", FIELD_TEMPERATURE, 1, 1, 0.1, -300},
    [COLUMN_MEMORY_TEMPERATURE] = {"memory_temperature", "Memory temperature", "°C", 140, 10, 1,
                                   0.1, -300},
    [COLUMN_SM_CLOCK] = {"sm_clock", "SM clock", "MHz", FIELD_SM_CLOCK, 1, 1, 1, 0},
    [COLUMN_SM_CLOCK_LIMIT] = {"sm_clock_limit", "Highest SM clock", "MHz", 113, 30, 1, 1, 0},
    [COLUMN_MEMORY_CLOCK] = {"memory_clock", "Memory clock", "MHz", FIELD_MEMORY_CLOCK, 10, 1, 1,
                             0},
    [COLUMN_CLOCK_EVENTS] = {"clock_events", "Clock events", "bits", FIELD_CLOCK_EVENTS, 1, 1, 1,
                             0},
    [COLUMN_MEMORY_USED] = {"memory_used", "Memory used", "MiB", FIELD_MEMORY_USED, 1, 1, 8, 0},
    [COLUMN_MEMORY_TOTAL] = {"memory_total", "Memory size", "MiB", FIELD_MEMORY_TOTAL, 30, 1, 8, 0},
    [COLUMN_PCIE_TX] = {"pcie_tx", "PCIe sent", "B/s", FIELD_PCIE_TX, 1, 1, 0, 0},
    [COLUMN_PCIE_RX] = {"pcie_rx", "PCIe received", "B/s", FIELD_PCIE_RX, 1, 1, 0, 0},
    [COLUMN_NVLINK_TX] = {"nvlink_tx", "NVLink sent", "B/s", FIELD_NVLINK_TX, 1, 1, 0, 0},
    [COLUMN_NVLINK_RX] = {"nvlink_rx", "NVLink received", "B/s", FIELD_NVLINK_RX, 1, 1, 0, 0},
    [COLUMN_PCIE_GENERATION] = {"pcie_generation", "PCIe generation", "", FIELD_PCIE_GENERATION, 30,
                                1, 0.1, 0},
    [COLUMN_PCIE_LANES] = {"pcie_lanes", "PCIe lanes", "", FIELD_PCIE_LANES, 30, 1, 0.1, 0},
};

enum history_column history_column_by_key(const char *key)
{
    enum history_column column = 0;

    while (column < HISTORY_COLUMNS && strcmp(history_columns[column].key, key) != 0)
        column++;
    return column;
}
