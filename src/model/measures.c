#include "model/measures.h"

#include "model/fields/processes.h"

const struct measure measures[] = {
    [ROW_POWER] = {"power_watts", MEASURE_GAUGE, 155, 1},
    [ROW_ENERGY] = {"energy", MEASURE_ENERGY, 156, 1e-3},
    [ROW_PROCESSES] = {"processes", MEASURE_PROCESSES, 0, 1},
    [ROW_XIDS] = {"xids", MEASURE_XIDS, FIELD_EXP_XID_COUNT, 1},
    [ROW_SM_CLOCK] = {"sm_clock_mhz", MEASURE_GAUGE, 100, 1},
    [ROW_MEMORY_CLOCK] = {"memory_clock_mhz", MEASURE_GAUGE, 101, 1},
    [ROW_GPU_UTILIZATION] = {"gpu_utilization_percent", MEASURE_GAUGE, FIELD_GPU_UTIL, 1},
    [ROW_MEMORY_UTILIZATION] = {"memory_utilization_percent", MEASURE_GAUGE, 204, 1},
    [ROW_MEMORY_USED] = {"memory_used_bytes", MEASURE_GAUGE, 252, MIB},
    [ROW_GRAPHICS] = {"graphics_active", MEASURE_PROFILING, FIELD_GRAPHICS, 1},
    [ROW_SM] = {"sm_active", MEASURE_PROFILING, FIELD_SM, 1},
    [ROW_OCCUPANCY] = {"sm_occupancy", MEASURE_PROFILING, FIELD_OCCUPANCY, 1},
    [ROW_TENSOR] = {"tensor_active", MEASURE_PROFILING, FIELD_TENSOR, 1},
    [ROW_DRAM] = {"dram_active", MEASURE_PROFILING, FIELD_DRAM, 1},
    [ROW_FP64] = {"fp64_active", MEASURE_PROFILING, FIELD_FP64, 1},
    [ROW_FP32] = {"fp32_active", MEASURE_PROFILING, FIELD_FP32, 1},
    [ROW_FP16] = {"fp16_active", MEASURE_PROFILING, FIELD_FP16, 1},
    [ROW_PCIE_TX] = {"pcie_tx_bytes_per_second", MEASURE_PROFILING, FIELD_PCIE_TX, 1},
    [ROW_PCIE_RX] = {"pcie_rx_bytes_per_second", MEASURE_PROFILING, FIELD_PCIE_RX, 1},
    [ROW_NVLINK_TX] = {"nvlink_tx_bytes_per_second", MEASURE_PROFILING, FIELD_NVLINK_TX, 1},
    [ROW_NVLINK_RX] = {"nvlink_rx_bytes_per_second", MEASURE_PROFILING, FIELD_NVLINK_RX, 1},
    [ROW_ECC_SINGLE_BIT] = {"ecc_single_bit", MEASURE_ERRORS, 310, 1},
    [ROW_ECC_DOUBLE_BIT] = {"ecc_double_bit", MEASURE_ERRORS, 311, 1},
    [ROW_PCIE_REPLAYS] = {"pcie_replays", MEASURE_ERRORS, 202, 1},
    [ROW_THROTTLED_POWER] = {"throttled_power", MEASURE_THROTTLING, 240, 1e-9},
    [ROW_THROTTLED_THERMAL] = {"throttled_thermal", MEASURE_THROTTLING, 241, 1e-9},
    [ROW_THROTTLED_SYNC_BOOST] = {"throttled_sync_boost", MEASURE_THROTTLING, 242, 1e-9},
    [ROW_THROTTLED_BOARD_LIMIT] = {"throttled_board_limit", MEASURE_THROTTLING, 243, 1e-9},
    [ROW_THROTTLED_LOW_UTILIZATION] = {"throttled_low_utilization", MEASURE_THROTTLING, 244, 1e-9},
    [ROW_THROTTLED_RELIABILITY] = {"throttled_reliability", MEASURE_THROTTLING, 245, 1e-9},
};

const struct field *measure_field(const struct measure *measure)
{
    return measure->kind == MEASURE_PROCESSES ? &processes_field : field_by_id(measure->field_id);
}
