#include "services/jobs/measures.h"

#include "model/fields/processes.h"

const struct measure measures[] = {
    [ROW_POWER] = {"power_watts", MEASURE_GAUGE, 155, 1},
    [ROW_ENERGY] = {"energy", MEASURE_ENERGY, 156, 1e-3},
    [ROW_PROCESSES] = {"processes", MEASURE_PROCESSES, 0, 1},
    [ROW_XIDS] = {"xids", MEASURE_XIDS, FIELD_EXP_XID_COUNT, 1},
    {"sm_clock_mhz", MEASURE_GAUGE, 100, 1},
    {"memory_clock_mhz", MEASURE_GAUGE, 101, 1},
    {"gpu_utilization_percent", MEASURE_GAUGE, FIELD_GPU_UTIL, 1},
    {"memory_utilization_percent", MEASURE_GAUGE, 204, 1},
    {"memory_used_bytes", MEASURE_GAUGE, 252, MIB},
    {"graphics_active", MEASURE_PROFILING, FIELD_GRAPHICS, 1},
    {"sm_active", MEASURE_PROFILING, FIELD_SM, 1},
    {"sm_occupancy", MEASURE_PROFILING, FIELD_OCCUPANCY, 1},
    {"tensor_active", MEASURE_PROFILING, FIELD_TENSOR, 1},
    {"dram_active", MEASURE_PROFILING, FIELD_DRAM, 1},
    {"fp64_active", MEASURE_PROFILING, FIELD_FP64, 1},
    {"fp32_active", MEASURE_PROFILING, FIELD_FP32, 1},
    {"fp16_active", MEASURE_PROFILING, FIELD_FP16, 1},
    {"pcie_tx_bytes_per_second", MEASURE_PROFILING, FIELD_PCIE_TX, 1},
    {"pcie_rx_bytes_per_second", MEASURE_PROFILING, FIELD_PCIE_RX, 1},
    {"nvlink_tx_bytes_per_second", MEASURE_PROFILING, FIELD_NVLINK_TX, 1},
    {"nvlink_rx_bytes_per_second", MEASURE_PROFILING, FIELD_NVLINK_RX, 1},
    {"ecc_single_bit", MEASURE_ERRORS, 310, 1},
    {"ecc_double_bit", MEASURE_ERRORS, 311, 1},
    {"pcie_replays", MEASURE_ERRORS, 202, 1},
    {"throttled_power", MEASURE_THROTTLING, 240, 1e-9},
    {"throttled_thermal", MEASURE_THROTTLING, 241, 1e-9},
    {"throttled_sync_boost", MEASURE_THROTTLING, 242, 1e-9},
    {"throttled_board_limit", MEASURE_THROTTLING, 243, 1e-9},
    {"throttled_low_utilization", MEASURE_THROTTLING, 244, 1e-9},
    [MEASURE_COUNT - 1] = {"throttled_reliability", MEASURE_THROTTLING, 245, 1e-9},
};

const struct field *measure_field(const struct measure *measure)
{
    return measure->kind == MEASURE_PROCESSES ? &processes_field : field_by_id(measure->field_id);
}
