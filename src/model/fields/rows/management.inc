/* Power management, recovery and per-link counters. The row macros are in macros.h. */
/* clang-format off */
INTEGER(1400, "DCGM_FI_DEV_C2C_LINK_ERROR_INTR", "DCGM_FI_DEV_C2C_LINK_ERROR_TOTAL", VALUE, 231, 0, MAX_COUNT,
    "Checksum errors on the first chip-to-chip link.")
INTEGER(1401, "DCGM_FI_DEV_C2C_LINK_ERROR_REPLAY", "DCGM_FI_DEV_C2C_LINK_REPLAY_ERROR_TOTAL", VALUE, 232, 0, MAX_COUNT,
    "Repeated transmissions on the first chip-to-chip link.")
INTEGER(1402, "DCGM_FI_DEV_C2C_LINK_ERROR_REPLAY_B2B", "DCGM_FI_DEV_C2C_LINK_REPLAY_ERROR_B2B_TOTAL", VALUE, 233, 0, MAX_COUNT,
    "Transmissions repeated twice in a row on the first chip-to-chip link.")
INTEGER(1403, "DCGM_FI_DEV_C2C_LINK_POWER_STATE", "DCGM_FI_DEV_C2C_LINK_POWER_STATUS", VALUE, 234, 0, 255,
    "Power state of the first chip-to-chip link: 0 full, 1 low.")
INTEGER(1404, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_0", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_0_TOTAL", VALUE, 235, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 0, over all NVLinks. From Blackwell on.")
INTEGER(1405, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_1", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_1_TOTAL", VALUE, 236, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 1, over all NVLinks. From Blackwell on.")
INTEGER(1406, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_2", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_2_TOTAL", VALUE, 237, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 2, over all NVLinks. From Blackwell on.")
INTEGER(1407, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_3", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_3_TOTAL", VALUE, 238, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 3, over all NVLinks. From Blackwell on.")
INTEGER(1408, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_4", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_4_TOTAL", VALUE, 239, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 4, over all NVLinks. From Blackwell on.")
INTEGER(1409, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_5", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_5_TOTAL", VALUE, 240, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 5, over all NVLinks. From Blackwell on.")
INTEGER(1410, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_6", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_6_TOTAL", VALUE, 241, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 6, over all NVLinks. From Blackwell on.")
INTEGER(1411, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_7", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_7_TOTAL", VALUE, 242, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 7, over all NVLinks. From Blackwell on.")
INTEGER(1412, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_8", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_8_TOTAL", VALUE, 243, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 8, over all NVLinks. From Blackwell on.")
INTEGER(1413, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_9", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_9_TOTAL", VALUE, 244, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 9, over all NVLinks. From Blackwell on.")
INTEGER(1414, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_10", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_10_TOTAL", VALUE, 245, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 10, over all NVLinks. From Blackwell on.")
INTEGER(1415, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_11", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_11_TOTAL", VALUE, 246, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 11, over all NVLinks. From Blackwell on.")
INTEGER(1416, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_12", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_12_TOTAL", VALUE, 247, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 12, over all NVLinks. From Blackwell on.")
INTEGER(1417, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_13", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_13_TOTAL", VALUE, 248, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 13, over all NVLinks. From Blackwell on.")
INTEGER(1418, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_14", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_14_TOTAL", VALUE, 249, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 14, over all NVLinks. From Blackwell on.")
INTEGER(1419, "DCGM_FI_DEV_NVLINK_COUNT_FEC_HISTORY_15", "DCGM_FI_DEV_NVLINK_FEC_HISTORY_15_TOTAL", VALUE, 250, ALL_LINKS, MAX_COUNT,
    "Corrected symbol errors in histogram bin 15, over all NVLinks. From Blackwell on.")
INTEGER(1420, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_SW_POWER_CAP_NS", NULL, VALUE, 74, 0, MAX_COUNT,
    "Time for which the driver's power cap held the clocks down, in nanoseconds.")
INTEGER(1421, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_SYNC_BOOST_NS", NULL, VALUE, 76, 0, MAX_COUNT,
    "Time for which sync boost held the clocks down, in nanoseconds.")
INTEGER(1422, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_SW_THERM_SLOWDOWN_NS", NULL, VALUE, 269, 0, MAX_COUNT,
    "Time for which the driver's temperature limit held the clocks down, in nanoseconds.")
INTEGER(1423, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS", NULL, VALUE, 270, 0, MAX_COUNT,
    "Time for which the hardware's temperature limit held the clocks down, in nanoseconds.")
INTEGER(1424, "DCGM_FI_DEV_CLOCKS_EVENT_REASON_HW_POWER_BRAKE_SLOWDOWN_NS", NULL, VALUE, 271, 0, MAX_COUNT,
    "Time for which an outside power brake held the clocks down, in nanoseconds.")
INTEGER(1425, "DCGM_FI_DEV_PWR_SMOOTHING_ENABLED", NULL, VALUE, 251, 0, 1,
    "Power smoothing: 1 if it is on, else 0.")
INTEGER(1426, "DCGM_FI_DEV_PWR_SMOOTHING_PRIV_LVL", NULL, VALUE, 252, 0, MAX_SMALL,
    "Power smoothing: the privilege level in force.")
INTEGER(1427, "DCGM_FI_DEV_PWR_SMOOTHING_IMM_RAMP_DOWN_ENABLED", NULL, VALUE, 253, 0, 1,
    "Power smoothing: 1 if power may fall at once, else 0.")
SCALED(1428, "DCGM_FI_DEV_PWR_SMOOTHING_APPLIED_TMP_CEIL", "DCGM_FI_DEV_PWR_SMOOTHING_APPLIED_TMP_CEIL_WATTS", REAL, VALUE, 254, 0, 0, MAX_WATTS,
    "Power smoothing: the ceiling in force, in watts.")
SCALED(1429, "DCGM_FI_DEV_PWR_SMOOTHING_APPLIED_TMP_FLOOR", "DCGM_FI_DEV_PWR_SMOOTHING_APPLIED_TMP_FLOOR_WATTS", REAL, VALUE, 255, 0, 0, MAX_WATTS,
    "Power smoothing: the floor in force, in watts.")
SCALED(1430, "DCGM_FI_DEV_PWR_SMOOTHING_MAX_PERCENT_TMP_FLOOR_SETTING", NULL, REAL, VALUE, 256, 0, 0, 100,
    "Power smoothing: the highest floor that can be set, in percent.")
SCALED(1431, "DCGM_FI_DEV_PWR_SMOOTHING_MIN_PERCENT_TMP_FLOOR_SETTING", NULL, REAL, VALUE, 257, 0, 0, 100,
    "Power smoothing: the lowest floor that can be set, in percent.")
SCALED(1432, "DCGM_FI_DEV_PWR_SMOOTHING_HW_CIRCUITRY_PERCENT_LIFETIME_REMAINING", NULL, REAL, VALUE, 258, 0, 0, 100,
    "Power smoothing: the life left in its circuits, in percent.")
INTEGER(1433, "DCGM_FI_DEV_PWR_SMOOTHING_MAX_NUM_PRESET_PROFILES", "DCGM_FI_DEV_PWR_SMOOTHING_MAX_PRESET_PROFILES", VALUE, 259, 0, MAX_SMALL,
    "Power smoothing: the number of preset profiles.")
SCALED(1434, "DCGM_FI_DEV_PWR_SMOOTHING_PROFILE_PERCENT_TMP_FLOOR", NULL, REAL, VALUE, 260, 0, 0, 100,
    "Power smoothing: the profile's floor, in percent.")
SCALED(1435, "DCGM_FI_DEV_PWR_SMOOTHING_PROFILE_RAMP_UP_RATE", NULL, REAL, VALUE, 261, 0, 0, UINT32_MAX,
    "Power smoothing: the profile's rate of rise, in mW a second.")
SCALED(1436, "DCGM_FI_DEV_PWR_SMOOTHING_PROFILE_RAMP_DOWN_RATE", NULL, REAL, VALUE, 262, 0, 0, UINT32_MAX,
    "Power smoothing: the profile's rate of fall, in mW a second.")
INTEGER(1437, "DCGM_FI_DEV_PWR_SMOOTHING_PROFILE_RAMP_DOWN_HYST_VAL", NULL, VALUE, 263, 0, UINT32_MAX,
    "Power smoothing: the profile's wait before a fall, in milliseconds.")
INTEGER(1438, "DCGM_FI_DEV_PWR_SMOOTHING_ACTIVE_PRESET_PROFILE", NULL, VALUE, 264, 0, MAX_SMALL,
    "Power smoothing: the preset profile in use.")
SCALED(1439, "DCGM_FI_DEV_PWR_SMOOTHING_ADMIN_OVERRIDE_PERCENT_TMP_FLOOR", NULL, REAL, VALUE, 265, 0, 0, 100,
    "Power smoothing: the administrator's floor, in percent.")
SCALED(1440, "DCGM_FI_DEV_PWR_SMOOTHING_ADMIN_OVERRIDE_RAMP_UP_RATE", NULL, REAL, VALUE, 266, 0, 0, UINT32_MAX,
    "Power smoothing: the administrator's rate of rise, in mW a second.")
SCALED(1441, "DCGM_FI_DEV_PWR_SMOOTHING_ADMIN_OVERRIDE_RAMP_DOWN_RATE", NULL, REAL, VALUE, 267, 0, 0, UINT32_MAX,
    "Power smoothing: the administrator's rate of fall, in mW a second.")
INTEGER(1442, "DCGM_FI_DEV_PWR_SMOOTHING_ADMIN_OVERRIDE_RAMP_DOWN_HYST_VAL", NULL, VALUE, 268, 0, UINT32_MAX,
    "Power smoothing: the administrator's wait before a fall, in milliseconds.")
INTEGER(1501, "DCGM_FI_DEV_PCIE_CORRECTABLE_ERROR_TOTAL", "DCGM_FI_DEV_PCIE_COUNT_CORRECTABLE_ERRORS", VALUE, 173, 0, MAX_COUNT,
    "PCIe errors that were corrected.")
LACKING(1502, "DCGM_FI_IMEX_DOMAIN_STATUS", NULL, TEXT, IMEX)
LACKING(1503, "DCGM_FI_IMEX_DAEMON_STATUS", NULL, INTEGER, IMEX)
INTEGER(1507, "DCGM_FI_DEV_MEMORY_UNREPAIRABLE", "DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG", UNREPAIRABLE, 0, 0, 1,
    "1 if device memory has a fault that cannot be repaired, else 0.")
EACH_LINK(1508, "DCGM_FI_DEV_NVLINK_GET_STATE", "DCGM_FI_DEV_NVLINK_LINK_STATUS", LINKS_UP, 0, UINT32_MAX,
    "1 for each NVLink that is up, else 0. For the GPU as a whole, a bit mask of them.")
LACKING(1509, "DCGM_FI_DEV_NVLINK_PPCNT_IBPC_PORT_XMIT_WAIT", "DCGM_FI_DEV_NVLINK_PPCNT_IBPC_TX_WAIT_TOTAL", INTEGER, PORT_REGISTER)
INTEGER(1523, "DCGM_FI_DEV_GPU_RECOVERY_ACTION", "DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", VALUE, 230, 0, 255,
    "What the driver asks for to recover the GPU: 0 nothing, 1 a reset, 2 a reboot, 3 draining peer traffic, 4 draining and a reset, 5 recovering the IMEX domain, 6 a reset of its bus, 7 a reboot of the whole system.")
LACKING(1524, "DCGM_FI_DEV_NVSWITCH_FIRMWARE_VERSION", NULL, TEXT, SWITCH)
EACH_LINK_ERRORS(1525, "DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_PER_LINK_TOTAL", NULL, CRC_FLIT)
EACH_LINK_ERRORS(1526, "DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_PER_LINK_TOTAL", NULL, CRC_DATA)
EACH_LINK_ERRORS(1527, "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_PER_LINK_TOTAL", NULL, REPLAY)
EACH_LINK_ERRORS(1528, "DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_PER_LINK_TOTAL", NULL, RECOVERY)
EACH_LINK_DATA(1529, "DCGM_FI_DEV_NVLINK_THROUGHPUT_PER_LINK", NULL, BOTH)
EACH_LINK_DATA(1530, "DCGM_FI_DEV_NVLINK_TX_THROUGHPUT_PER_LINK", NULL, SENT)
EACH_LINK_DATA(1531, "DCGM_FI_DEV_NVLINK_RX_THROUGHPUT_PER_LINK", NULL, RECEIVED)
PER_LINK(1532, "DCGM_FI_PROF_NVLINK_TX_BYTES_PER_LINK", NULL, 63, "Bytes a second sent on each NVLink.")
PER_LINK(1533, "DCGM_FI_PROF_NVLINK_RX_BYTES_PER_LINK", NULL, 62, "Bytes a second received on each NVLink.")
