/*
 * DCGM 4.7's fields in base units. Each has the recipe of an older field and another factor, so one
 * driver call serves both. The row macros are in macros.h.
 */
/* clang-format off */
BYTES(1600, "DCGM_FI_DEV_BAR1_CAPACITY_BYTES", BAR1, MEMORY_TOTAL,
    "Size of the PCIe window onto device memory (BAR1), in bytes.")
BYTES(1601, "DCGM_FI_DEV_BAR1_USED_BYTES", BAR1, MEMORY_USED,
    "Part of the BAR1 window that is mapped, in bytes.")
BYTES(1602, "DCGM_FI_DEV_BAR1_FREE_BYTES", BAR1, MEMORY_FREE,
    "Part of the BAR1 window that is free, in bytes.")
HERTZ(1603, "DCGM_FI_DEV_SM_CLOCK_HERTZ", CLOCK, NVML_CLOCK_OF_SM,
    "Clock rate of the multiprocessors, in hertz.")
HERTZ(1604, "DCGM_FI_DEV_MEMORY_CLOCK_HERTZ", CLOCK, NVML_CLOCK_OF_MEMORY,
    "Clock rate of device memory, in hertz.")
HERTZ(1605, "DCGM_FI_DEV_VIDEO_CLOCK_HERTZ", CLOCK, NVML_CLOCK_OF_VIDEO,
    "Clock rate of the video engines, in hertz.")
HERTZ(1606, "DCGM_FI_DEV_SM_APP_CLOCK_HERTZ", APPLICATION_CLOCK, NVML_CLOCK_OF_GRAPHICS,
    "Multiprocessor clock rate that is set for applications, in hertz.")
HERTZ(1607, "DCGM_FI_DEV_MEMORY_APP_CLOCK_HERTZ", APPLICATION_CLOCK, NVML_CLOCK_OF_MEMORY,
    "Memory clock rate that is set for applications, in hertz.")
HERTZ(1608, "DCGM_FI_DEV_SM_MAX_CLOCK_HERTZ", MAX_CLOCK, NVML_CLOCK_OF_SM,
    "Highest clock rate of the multiprocessors, in hertz.")
HERTZ(1609, "DCGM_FI_DEV_MEMORY_MAX_CLOCK_HERTZ", MAX_CLOCK, NVML_CLOCK_OF_MEMORY,
    "Highest clock rate of device memory, in hertz.")
HERTZ(1610, "DCGM_FI_DEV_VIDEO_MAX_CLOCK_HERTZ", MAX_CLOCK, NVML_CLOCK_OF_VIDEO,
    "Highest clock rate of the video engines, in hertz.")
SCALED(1611, "DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL", NULL, INTEGER, VALUE, 83, 0, 1e-3, MAX_COUNT / 1e3,
    "Energy used since the driver loaded, in whole joules.")
SHARE(1612, "DCGM_FI_DEV_FAN_SPEED_RATIO", FAN, 0, 2.56,
    "Speed that the fan is told to run at, as a share of its top speed; it can exceed 1.")
SHARE(1613, "DCGM_FI_DEV_GPU_UTIL_RATIO", UTILIZATION, 0, 1,
    "Share of recent time with any kernel or copy running, however small, from 0 to 1.")
SHARE(1614, "DCGM_FI_DEV_MEMORY_UTIL_RATIO", UTILIZATION, 1, 1,
    "Share of recent time in which device memory was read or written, from 0 to 1.")
SHARE(1615, "DCGM_FI_DEV_ENC_UTIL_RATIO", ENCODER, 0, 1,
    "Load on the video encoders, from 0 to 1.")
SHARE(1616, "DCGM_FI_DEV_DEC_UTIL_RATIO", DECODER, 0, 1,
    "Load on the video decoders, from 0 to 1.")
SECONDS(1617, "DCGM_FI_DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", 74,
    "Time for which the power limit held the clocks down, in seconds.")
SECONDS(1618, "DCGM_FI_DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL", 75,
    "Time for which temperature held the clocks down, in seconds.")
SECONDS(1619, "DCGM_FI_DEV_GPU_SYNC_BOOST_THROTTLE_SECONDS_TOTAL", 76,
    "Time for which sync boost held the clocks down, in seconds.")
SECONDS(1620, "DCGM_FI_DEV_GPU_LIMIT_THROTTLE_SECONDS_TOTAL", 77,
    "Time for which the board's limit held the clocks down, in seconds.")
SECONDS(1621, "DCGM_FI_DEV_GPU_LOW_UTIL_THROTTLE_SECONDS_TOTAL", 78,
    "Time for which low utilization held the clocks down, in seconds.")
SECONDS(1622, "DCGM_FI_DEV_GPU_RELIABILITY_THROTTLE_SECONDS_TOTAL", 79,
    "Time for which the reliability limit held the clocks down, in seconds.")
SECONDS(1623, "DCGM_FI_DEV_GPU_APP_THROTTLE_SECONDS_TOTAL", 80,
    "Time spent below the application clocks for any cause, in seconds.")
SECONDS(1624, "DCGM_FI_DEV_GPU_BASE_THROTTLE_SECONDS_TOTAL", 81,
    "Time spent below the base clocks for any cause, in seconds.")
BYTES(1625, "DCGM_FI_DEV_FB_CAPACITY_BYTES", MEMORY, MEMORY_TOTAL,
    "Size of device memory, in bytes.")
BYTES(1626, "DCGM_FI_DEV_FB_FREE_BYTES", MEMORY, MEMORY_FREE,
    "Device memory that can still be allocated, in bytes.")
BYTES(1627, "DCGM_FI_DEV_FB_USED_BYTES", MEMORY, MEMORY_USED,
    "Device memory that is allocated, in bytes.")
BYTES(1628, "DCGM_FI_DEV_FB_RESERVED_BYTES", MEMORY, MEMORY_RESERVED,
    "Device memory that the driver and firmware keep, in bytes.")
SCALED(1629, "DCGM_FI_DEV_C2C_MAX_BANDWIDTH_BYTES_PER_SECOND", NULL, INTEGER, VALUE, 172, 0, 1e6, 1e14,
    "Speed of the first chip-to-chip link, in bytes a second.")
LINK_BYTES(1630, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L0_BYTES_PER_SECOND", 0)
LINK_BYTES(1631, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L1_BYTES_PER_SECOND", 1)
LINK_BYTES(1632, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L2_BYTES_PER_SECOND", 2)
LINK_BYTES(1633, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L3_BYTES_PER_SECOND", 3)
LINK_BYTES(1634, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L4_BYTES_PER_SECOND", 4)
LINK_BYTES(1635, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L5_BYTES_PER_SECOND", 5)
LINK_BYTES(1636, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L6_BYTES_PER_SECOND", 6)
LINK_BYTES(1637, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L7_BYTES_PER_SECOND", 7)
LINK_BYTES(1638, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L8_BYTES_PER_SECOND", 8)
LINK_BYTES(1639, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L9_BYTES_PER_SECOND", 9)
LINK_BYTES(1640, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L10_BYTES_PER_SECOND", 10)
LINK_BYTES(1641, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L11_BYTES_PER_SECOND", 11)
LINK_BYTES(1642, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L12_BYTES_PER_SECOND", 12)
LINK_BYTES(1643, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L13_BYTES_PER_SECOND", 13)
LINK_BYTES(1644, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L14_BYTES_PER_SECOND", 14)
LINK_BYTES(1645, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L15_BYTES_PER_SECOND", 15)
LINK_BYTES(1646, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L16_BYTES_PER_SECOND", 16)
LINK_BYTES(1647, "DCGM_FI_DEV_NVLINK_THROUGHPUT_L17_BYTES_PER_SECOND", 17)
BYTE_RATE(1648, "DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND", ALL_LINKS,
    "Bytes a second sent and received on all NVLinks.")
LACKING(1649, "DCGM_FI_DEV_VGPU_FB_USED_BYTES", NULL, INTEGER, VGPU)
LACKING(1650, "DCGM_FI_DEV_NVLINK_PPCNT_RECOVERY_LAST_GAP_SECONDS", NULL, REAL, PORT_REGISTER)
