/* Clocks, temperature, power, load and memory use. The row macros are in macros.h. */
/* clang-format off */
INTEGER(100, "DCGM_FI_DEV_SM_CLOCK", "dcgm_sm_clock", CLOCK, 1, 0, MAX_MHZ,
    "Clock rate of the multiprocessors, in MHz.")
INTEGER(101, "DCGM_FI_DEV_MEM_CLOCK", "dcgm_memory_clock", CLOCK, 2, 0, MAX_MHZ,
    "Clock rate of device memory, in MHz.")
INTEGER(102, "DCGM_FI_DEV_VIDEO_CLOCK", NULL, CLOCK, NVML_CLOCK_OF_VIDEO, 0, MAX_MHZ,
    "Clock rate of the video engines, in MHz.")
INTEGER(110, "DCGM_FI_DEV_APP_SM_CLOCK", NULL, APPLICATION_CLOCK, NVML_CLOCK_OF_GRAPHICS, 0, MAX_MHZ,
    "Multiprocessor clock rate that is set for applications, in MHz.")
INTEGER(111, "DCGM_FI_DEV_APP_MEM_CLOCK", NULL, APPLICATION_CLOCK, NVML_CLOCK_OF_MEMORY, 0, MAX_MHZ,
    "Memory clock rate that is set for applications, in MHz.")
INTEGER(112, "DCGM_FI_DEV_CLOCKS_EVENT_REASONS", "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", CLOCK_EVENTS, 0, 0, UINT32_MAX,
    "Bit mask of what holds the clocks down now.")
INTEGER(113, "DCGM_FI_DEV_MAX_SM_CLOCK", NULL, MAX_CLOCK, NVML_CLOCK_OF_SM, 0, MAX_MHZ,
    "Highest clock rate of the multiprocessors, in MHz.")
INTEGER(114, "DCGM_FI_DEV_MAX_MEM_CLOCK", NULL, MAX_CLOCK, NVML_CLOCK_OF_MEMORY, 0, MAX_MHZ,
    "Highest clock rate of device memory, in MHz.")
INTEGER(115, "DCGM_FI_DEV_MAX_VIDEO_CLOCK", NULL, MAX_CLOCK, NVML_CLOCK_OF_VIDEO, 0, MAX_MHZ,
    "Highest clock rate of the video engines, in MHz.")
INTEGER(120, "DCGM_FI_DEV_CLOCKS_AUTOBOOST_MODE", "DCGM_FI_DEV_AUTOBOOST", AUTO_BOOST, 0, 0, 1,
    "1 if the GPU may raise its clocks by itself, else 0.")
LACKING(130, "DCGM_FI_DEV_CLOCKS_SUPPORTED", "DCGM_FI_DEV_SUPPORTED_CLOCKS", TEXT, BINARY)
INTEGER(140, "DCGM_FI_DEV_MEMORY_TEMP_CELSIUS", "DCGM_FI_DEV_MEMORY_TEMP dcgm_memory_temp", SENSOR, 82, 0, MAX_CELSIUS,
    "Temperature of device memory, in degrees Celsius.")
INTEGER(150, "DCGM_FI_DEV_GPU_TEMP_CELSIUS", "DCGM_FI_DEV_GPU_TEMP dcgm_gpu_temp", TEMPERATURE, 0, 0, MAX_CELSIUS,
    "Temperature of the GPU die, in degrees Celsius.", SIGNED)
INTEGER(151, "DCGM_FI_DEV_MEMORY_MAX_OP_TEMP_CELSIUS", "DCGM_FI_DEV_MEM_MAX_OP_TEMP", TEMPERATURE_LIMIT, NVML_LIMIT_OF_MEMORY, 0, MAX_CELSIUS,
    "Highest working temperature of device memory, in degrees Celsius.")
INTEGER(152, "DCGM_FI_DEV_GPU_MAX_OP_TEMP_CELSIUS", "DCGM_FI_DEV_GPU_MAX_OP_TEMP", TEMPERATURE_LIMIT, NVML_LIMIT_OF_GPU, 0, MAX_CELSIUS,
    "Highest working temperature of the GPU die, in degrees Celsius.")
INTEGER(153, "DCGM_FI_DEV_GPU_TEMP_MARGIN_CELSIUS", "DCGM_FI_DEV_GPU_TEMP_LIMIT", TEMPERATURE_MARGIN, 0, 0, MAX_CELSIUS,
    "Degrees Celsius left before heat slows the GPU; negative beyond that.", SIGNED)
SCALED(155, "DCGM_FI_DEV_BOARD_POWER_WATTS", "DCGM_FI_DEV_POWER_USAGE dcgm_power_usage", REAL, POWER, 0, 0, 1e-3, MAX_WATTS,
    "Power that the board draws, in watts.")
INTEGER(156, "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "dcgm_total_energy_consumption", VALUE, 83, 0, MAX_COUNT,
    "Energy used since the driver loaded, in millijoules.")
SCALED(157, "DCGM_FI_DEV_BOARD_POWER_RAW_WATTS", "DCGM_FI_DEV_POWER_USAGE_INSTANT", REAL, VALUE, 186, 0, 1e-3, MAX_WATTS,
    "Power that the board draws at this instant, unsmoothed, in watts.")
INTEGER(158, "DCGM_FI_DEV_GPU_TEMP_SLOWDOWN_CELSIUS", "DCGM_FI_DEV_SLOWDOWN_TEMP", TEMPERATURE_LIMIT, NVML_LIMIT_OF_SLOWDOWN, 0, MAX_CELSIUS,
    "Temperature at which the hardware slows the GPU, in degrees Celsius.")
INTEGER(159, "DCGM_FI_DEV_GPU_TEMP_SHUTDOWN_CELSIUS", "DCGM_FI_DEV_SHUTDOWN_TEMP", TEMPERATURE_LIMIT, NVML_LIMIT_OF_SHUTDOWN, 0, MAX_CELSIUS,
    "Temperature at which the GPU shuts down, in degrees Celsius.")
SCALED(160, "DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS", "DCGM_FI_DEV_POWER_MGMT_LIMIT", REAL, POWER_SETTING, 0, 0, 1e-3, MAX_WATTS,
    "Power limit that was asked for, in watts.")
SCALED(161, "DCGM_FI_DEV_BOARD_POWER_LIMIT_MIN_WATTS", "DCGM_FI_DEV_POWER_MGMT_LIMIT_MIN", REAL, POWER_RANGE, 0, 0, 1e-3, MAX_WATTS,
    "Lowest power limit that can be set, in watts.")
SCALED(162, "DCGM_FI_DEV_BOARD_POWER_LIMIT_MAX_WATTS", "DCGM_FI_DEV_POWER_MGMT_LIMIT_MAX", REAL, POWER_RANGE, 0, 1, 1e-3, MAX_WATTS,
    "Highest power limit that can be set, in watts.")
SCALED(163, "DCGM_FI_DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS", "DCGM_FI_DEV_POWER_MGMT_LIMIT_DEF", REAL, POWER_DEFAULT, 0, 0, 1e-3, MAX_WATTS,
    "Power limit that the board starts with, in watts.")
SCALED(164, "DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS", "DCGM_FI_DEV_ENFORCED_POWER_LIMIT", REAL, POWER_LIMIT, 0, 0, 1e-3, MAX_WATTS,
    "The power limit that the driver enforces, in watts.")
LACKING(165, "DCGM_FI_DEV_BOARD_POWER_PROFILE_REQUESTED_MASK", "DCGM_FI_DEV_REQUESTED_POWER_PROFILE_MASK", TEXT, BINARY)
LACKING(166, "DCGM_FI_DEV_BOARD_POWER_PROFILE_ENFORCED_MASK", "DCGM_FI_DEV_ENFORCED_POWER_PROFILE_MASK", TEXT, BINARY)
LACKING(167, "DCGM_FI_DEV_BOARD_POWER_PROFILE_SUPPORTED_MASK", "DCGM_FI_DEV_VALID_POWER_PROFILE_MASK", TEXT, BINARY)
INTEGER(170, "DCGM_FI_DEV_FABRIC_MANAGER_STATUS", NULL, FABRIC, 0, FABRIC_STATE, 5,
    "Joining the NVLink fabric: 0 no fabric, 1 not started, 2 under way, 3 done, 4 failed, 5 unknown.")
INTEGER(171, "DCGM_FI_DEV_FABRIC_MANAGER_ERROR", "DCGM_FI_DEV_FABRIC_MANAGER_ERROR_CODE", FABRIC, 0, FABRIC_RESULT, MAX_SMALL,
    "NVML's result code for joining the fabric, once that has ended; 0 is success.")
TEXT(172, "DCGM_FI_DEV_FABRIC_CLUSTER_UUID", NULL, FABRIC, 0,
    "Unique id of the GPU's NVLink cluster.")
INTEGER(173, "DCGM_FI_DEV_FABRIC_CLIQUE_ID", NULL, FABRIC, 0, FABRIC_CLIQUE, UINT32_MAX,
    "Id shared by the GPUs of a cluster that can reach each other.")
INTEGER(174, "DCGM_FI_DEV_FABRIC_HEALTH_MASK", NULL, FABRIC, 0, FABRIC_HEALTH, UINT32_MAX,
    "The fabric's health flags, packed as NVML packs them.")
INTEGER(175, "DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY", NULL, FABRIC, 0, FABRIC_SUMMARY, 255,
    "Health of the fabric: 0 not reported, 1 healthy, 2 unhealthy, 3 reduced capacity.")
INTEGER(190, "DCGM_FI_DEV_GPU_PSTATE", "DCGM_FI_DEV_PSTATE", PERFORMANCE_STATE, 0, 0, 15,
    "Performance state, from 0 (fastest) to 15.")
INTEGER(191, "DCGM_FI_DEV_FAN_SPEED", NULL, FAN, 0, 0, 255,
    "Speed that the fan is told to run at, in percent; it can exceed 100.")
REPLACED(200, "DCGM_FI_DEV_PCIE_TX_THROUGHPUT", "dcgm_pcie_tx_throughput",
    "DCGM no longer fills this field either; use DCGM_FI_PROF_PCIE_TX_BYTES (1009).")
REPLACED(201, "DCGM_FI_DEV_PCIE_RX_THROUGHPUT", "dcgm_pcie_rx_throughput",
    "DCGM no longer fills this field either; use DCGM_FI_PROF_PCIE_RX_BYTES (1010).")
INTEGER(202, "DCGM_FI_DEV_PCIE_REPLAY_TOTAL", "DCGM_FI_DEV_PCIE_REPLAY_COUNTER dcgm_pcie_replay_counter", PCIE_REPLAYS, 0, 0, MAX_COUNT,
    "PCIe packets that had to be sent again.")
INTEGER(203, "DCGM_FI_DEV_GPU_UTIL", "dcgm_gpu_utilization", UTILIZATION, 0, 0, 100,
    "Percent of recent time with any kernel or copy running, however small.")
INTEGER(204, "DCGM_FI_DEV_MEM_COPY_UTIL", "dcgm_mem_copy_utilization", UTILIZATION, 0, 1, 100,
    "Percent of recent time in which device memory was read or written.")
LACKING(205, "DCGM_FI_DEV_PROCESS_ACCOUNTING_STATS", "DCGM_FI_DEV_ACCOUNTING_DATA", TEXT, ACCOUNTING)
INTEGER(206, "DCGM_FI_DEV_ENC_UTIL", "dcgm_enc_utilization", ENCODER, 0, 0, 100,
    "Load on the video encoders, in percent.")
INTEGER(207, "DCGM_FI_DEV_DEC_UTIL", "dcgm_dec_utilization", DECODER, 0, 0, 100,
    "Load on the video decoders, in percent.")
LACKING(210, "DCGM_FI_DEV_MEM_COPY_UTIL_SAMPLES", NULL, REAL, PER_PROCESS)
LACKING(211, "DCGM_FI_DEV_GPU_UTIL_SAMPLES", NULL, REAL, PER_PROCESS)
LACKING(220, "DCGM_FI_DEV_GRAPHICS_PIDS", NULL, TEXT, PER_PROCESS)
LACKING(221, "DCGM_FI_DEV_COMPUTE_PIDS", NULL, TEXT, PER_PROCESS)
DERIVED(230, "DCGM_FI_DEV_XID_ERROR", "DCGM_FI_DEV_XID_ERRORS dcgm_xid_errors", "Number of the most recent Xid error.", OF_EACH(GPU_INSTANCE))
INTEGER(235, "DCGM_FI_DEV_PCIE_MAX_LINK_GEN", NULL, PCIE_MAX_GENERATION, 0, 0, 16,
    "Highest PCIe generation that the GPU and its slot allow.")
INTEGER(236, "DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH", NULL, PCIE_MAX_WIDTH, 0, 0, 64,
    "Most PCIe lanes that the GPU and its slot allow.")
INTEGER(237, "DCGM_FI_DEV_PCIE_LINK_GEN", NULL, PCIE_GENERATION, 0, 0, 16,
    "PCIe generation in use; an idle GPU may lower it.")
INTEGER(238, "DCGM_FI_DEV_PCIE_LINK_WIDTH", NULL, PCIE_WIDTH, 0, 0, 64,
    "PCIe lanes in use.")
INTEGER(240, "DCGM_FI_DEV_POWER_VIOLATION", "dcgm_power_violation", VALUE, 74, 0, MAX_COUNT,
    "Time for which the power limit held the clocks down, in nanoseconds.")
INTEGER(241, "DCGM_FI_DEV_THERMAL_VIOLATION", "dcgm_thermal_violation", VALUE, 75, 0, MAX_COUNT,
    "Time for which temperature held the clocks down, in nanoseconds.")
INTEGER(242, "DCGM_FI_DEV_SYNC_BOOST_VIOLATION", "dcgm_sync_boost_violation", VALUE, 76, 0, MAX_COUNT,
    "Time for which sync boost held the clocks down, in nanoseconds.")
INTEGER(243, "DCGM_FI_DEV_BOARD_LIMIT_VIOLATION", "dcgm_board_limit_violation", VALUE, 77, 0, MAX_COUNT,
    "Time for which the board's limit held the clocks down, in nanoseconds.")
INTEGER(244, "DCGM_FI_DEV_LOW_UTIL_VIOLATION", "dcgm_low_util_violation", VALUE, 78, 0, MAX_COUNT,
    "Time for which low utilization held the clocks down, in nanoseconds.")
INTEGER(245, "DCGM_FI_DEV_RELIABILITY_VIOLATION", "dcgm_reliability_violation", VALUE, 79, 0, MAX_COUNT,
    "Time for which the reliability limit held the clocks down, in nanoseconds.")
INTEGER(246, "DCGM_FI_DEV_TOTAL_APP_CLOCKS_VIOLATION", NULL, VALUE, 80, 0, MAX_COUNT,
    "Time spent below the application clocks for any cause, in nanoseconds.")
INTEGER(247, "DCGM_FI_DEV_TOTAL_BASE_CLOCKS_VIOLATION", NULL, VALUE, 81, 0, MAX_COUNT,
    "Time spent below the base clocks for any cause, in nanoseconds.")
SCALED(250, "DCGM_FI_DEV_FB_TOTAL", NULL, INTEGER, MEMORY, 0, MEMORY_TOTAL, 1.0 / MIB, MAX_MIB,
    "Size of device memory, in MiB.", OF_EACH(GPU_INSTANCE))
SCALED(251, "DCGM_FI_DEV_FB_FREE", "dcgm_fb_free", INTEGER, MEMORY, 0, MEMORY_FREE, 1.0 / MIB, MAX_MIB,
    "Device memory that can still be allocated, in MiB.", OF_EACH(GPU_INSTANCE))
SCALED(252, "DCGM_FI_DEV_FB_USED", "dcgm_fb_used", INTEGER, MEMORY, 0, MEMORY_USED, 1.0 / MIB, MAX_MIB,
    "Device memory that is allocated, in MiB.", OF_EACH(GPU_INSTANCE))
SCALED(253, "DCGM_FI_DEV_FB_RESERVED", NULL, INTEGER, MEMORY, 0, MEMORY_RESERVED, 1.0 / MIB, MAX_MIB,
    "Device memory that the driver and firmware keep, in MiB.", OF_EACH(GPU_INSTANCE))
SCALED(254, "DCGM_FI_DEV_FB_USED_RATIO", "DCGM_FI_DEV_FB_USED_PERCENT", REAL, MEMORY, 0, MEMORY_USED_BILLIONTHS, 1e-9, 1,
    "Share of unreserved device memory that is allocated, from 0 to 1.", OF_EACH(GPU_INSTANCE))
INTEGER(285, "DCGM_FI_DEV_C2C_LINK_QUANTITY", "DCGM_FI_DEV_C2C_LINK_COUNT", VALUE, 170, 0, MAX_SMALL,
    "Number of chip-to-chip links.")
INTEGER(286, "DCGM_FI_DEV_C2C_LINK_STATUS", NULL, VALUE, 171, 0, 1,
    "1 if the first chip-to-chip link is up, else 0.")
INTEGER(287, "DCGM_FI_DEV_C2C_MAX_BANDWIDTH", NULL, VALUE, 172, 0, 1e8,
    "Speed of the first chip-to-chip link, in MB a second.")
