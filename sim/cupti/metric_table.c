/* Names and chips are those of CUPTI 13.0, which has hundreds more. */
#include "cupti/metrics.h"

#define ALL (TU104 | GA100 | AD103 | GH100)
#define NVLINK_CHIPS (TU104 | GA100 | GH100)
#define TRIAGE "TPC.TriageCompute."

#define COUNTER(name, chips, formula, quantity, peak)          \
    {                                                          \
        name, chips, CUPTI_COUNTER, formula, quantity, peak, 0 \
    }
#define CYCLES(name, chips, quantity) COUNTER(name, chips, SHARE, quantity, 1)
#define CLOCK(name) COUNTER(name, ALL, EVERY_CYCLE, Q_UTIL, 1)
#define OCCUPANCY(name, chips) COUNTER(name, chips, WARPS, Q_OCCUPANCY, 0)
#define DRAM(name, formula, two_passes_on)                             \
    {                                                                  \
        name, ALL, CUPTI_THROUGHPUT, formula, Q_DRAM, 1, two_passes_on \
    }

const struct metric metrics[] = {
    CLOCK("sys__cycles_elapsed"),
    CLOCK("gr__cycles_elapsed"),
    CLOCK("sm__cycles_elapsed"),
    CYCLES("gr__cycles_active", ALL, Q_GRAPHICS),
    CYCLES("sm__cycles_active", ALL, Q_SM),
    CYCLES(TRIAGE "sm__cycles_active", GH100, Q_SM),

    OCCUPANCY("sm__warps_active", ALL),
    OCCUPANCY("sm__warps_active_realtime", ALL),
    OCCUPANCY("tpc__warps_active_realtime", TU104 | GA100 | AD103),
    OCCUPANCY("tpc__warps_active_shader_cs_realtime", ALL),
    OCCUPANCY(TRIAGE "tpc__warps_active_realtime", GH100),
    OCCUPANCY(TRIAGE "tpc__warps_active_shader_cs_realtime", GH100),

    {"sm__pipe_tensor_cycles_active", ALL, CUPTI_COUNTER, SHARE, Q_TENSOR, 1, TU104},
    CYCLES("sm__pipe_tensor_cycles_active_realtime", GA100 | AD103 | GH100, Q_TENSOR),
    CYCLES("sm__pipe_tensor_cycles_active_realtime_v2", AD103, Q_TENSOR),
    CYCLES("sm__pipe_shared_cycles_active_realtime", TU104 | GA100 | GH100, Q_TENSOR),
    CYCLES(TRIAGE "sm__pipe_tensor_cycles_active_realtime", GH100, Q_TENSOR),
    CYCLES(TRIAGE "sm__pipe_tensor_op_hmma_cycles_active_realtime", GH100, Q_HMMA),
    CYCLES(TRIAGE "sm__pipe_tensor_op_imma_cycles_active_realtime", GH100, Q_IMMA),
    CYCLES("SM_C.TriageCompute.smsp__pipe_tensor_op_dmma_cycles_active", GH100, Q_DMMA),
    COUNTER("sm__inst_executed_pipe_fp64_op_dmma_realtime", AD103, SHARE, Q_DMMA, 0.0625),
    {"sm__inst_executed_pipe_tensor", ALL, CUPTI_COUNTER, SHARE, Q_TENSOR, 2,
     TU104 | GA100 | GH100},

    {"sm__pipe_fp64_cycles_active", ALL, CUPTI_COUNTER, SHARE, Q_FP64, 1, AD103 | GH100},
    CYCLES(TRIAGE "sm__pipe_fp64_cycles_active_realtime", GH100, Q_FP64),
    COUNTER("sm__inst_executed_pipe_fp64", TU104 | AD103, SHARE, Q_FP64, 0.0625),

    COUNTER("sm__pipe_fma_cycles_active", ALL, FMA, Q_FP32, 4),
    COUNTER("sm__inst_executed_pipe_fma", TU104 | AD103 | GH100, FMA, Q_FP32, 4),
    COUNTER("sm__inst_executed_pipe_fma_realtime", TU104 | GA100, SHARE, Q_FP32, 4),
    COUNTER(TRIAGE "sm__inst_executed_pipe_fma_realtime", GH100, FMA, Q_FP32, 4),
    COUNTER("sm__inst_executed_pipe_fmaheavy_realtime", AD103, FMA, Q_FP32, 2),
    COUNTER("sm__inst_executed_pipe_fmalite_realtime", AD103, FMA, Q_FP32, 2),
    COUNTER("sm__inst_executed_pipe_fma_type_fp16", AD103 | GH100, SHARE, Q_FP16, 2),
    COUNTER("sm__inst_executed_pipe_fp16", TU104, SHARE, Q_FP16, 2),

    CYCLES("sm__pipe_alu_cycles_active", ALL, Q_INTEGER),
    COUNTER("sm__inst_executed_pipe_alu", ALL, SHARE, Q_INTEGER, 2),
    COUNTER("sm__inst_executed_pipe_alu_realtime", ALL, SHARE, Q_INTEGER, 2),
    COUNTER(TRIAGE "sm__inst_executed_pipe_alu_realtime", GH100, SHARE, Q_INTEGER, 2),
    COUNTER("sm__inst_executed_realtime", ALL, SHARE, Q_SM, 4),

    DRAM("dram__throughput", SHARE, TU104),
    DRAM("dram__read_throughput", DRAM_READ, TU104),
    DRAM("dram__write_throughput", DRAM_WRITE, TU104),
    DRAM("dramc__throughput", SHARE, 0),
    DRAM("dramc__read_throughput", DRAM_READ, 0),
    DRAM("dramc__write_throughput", DRAM_WRITE, 0),

    {"lts__t_sector_hit_rate", ALL, CUPTI_RATIO, SHARE, Q_SM, 1, ALL},
    {"lts__average_t_sector_hit_rate_realtime", AD103, CUPTI_RATIO, SHARE, Q_SM, 1, 0},
    {"LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime", GH100, CUPTI_RATIO, SHARE, Q_SM,
     1, 0},
    COUNTER("lts__t_sectors", ALL, SHARE, Q_DRAM, 64),

    COUNTER("pcie__write_bytes", ALL, BYTES, Q_PCIE_TX, 40),
    COUNTER("pcie__read_bytes", ALL, BYTES, Q_PCIE_RX, 40),
    COUNTER("nvltx__bytes", NVLINK_CHIPS, BYTES, Q_NVLINK_TX, 288),
    COUNTER("nvlrx__bytes", NVLINK_CHIPS, BYTES, Q_NVLINK_RX, 288),

    COUNTER("gpu__time_duration", ALL | RANGES_ONLY, DURATION, Q_UTIL, 1),
    {"sm__inst_executed", ALL | RANGES_ONLY, CUPTI_COUNTER, SHARE, Q_SM, 4, ALL},
    COUNTER("dram__bytes", ALL | RANGES_ONLY, SHARE, Q_DRAM, 2019),
};
const size_t metric_count = ARRAY_LEN(metrics);
_Static_assert(ARRAY_LEN(metrics) <= MAX_METRICS, "a set of metrics has no room for them all");
