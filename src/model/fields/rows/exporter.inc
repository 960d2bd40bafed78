/* dcgm-exporter's own metrics. The row macros are in macros.h. */
/* clang-format off */
DERIVED(9001, "DCGM_EXP_CLOCK_EVENTS_COUNT", NULL, "Samples in the window in which each cause held the clocks down.")
DERIVED(9002, "DCGM_EXP_XID_ERRORS_COUNT", NULL, "Xid errors in the window, by number.")
DERIVED(9003, "DCGM_EXP_GPU_HEALTH_STATUS", NULL, "Result of each health watch: 0 pass, 10 warning, 20 failure.")
DERIVED(9004, "DCGM_EXP_P2P_STATUS", NULL, "Whether NVLink peer-to-peer access to each other GPU works: 0 if it does.")
