/* dcgm-exporter's own metrics. The row macros are in macros.h. */
/* clang-format off */
DERIVED(9001, "DCGM_EXP_CLOCK_EVENTS_COUNT", NULL, "Samples in the window in which each cause held the clocks down.")
DERIVED(9002, "DCGM_EXP_XID_ERRORS_COUNT", NULL, "Xid errors in the window, by number.")
DERIVED(9003, "DCGM_EXP_GPU_HEALTH_STATUS", NULL, "Result of each health watch: 0 pass, 10 warning, 20 failure.")
DERIVED(9004, "DCGM_EXP_P2P_STATUS", NULL, "Whether NVLink peer-to-peer access to each other GPU works: 0 if it does.")
DERIVED(9005, "DCGM_EXP_XID_ERRORS_TOTAL", NULL, "Xid errors so far, by number.")
DERIVED(9006, "DCGM_EXP_CLOCK_EVENTS_TOTAL", NULL, "Times that each cause began to hold the clocks down, between two samples.")
DERIVED(9007, "DCGM_EXP_SYSTEM_HEALTH_STATUS", NULL, "Whether the driver asks for the IMEX domain to be recovered: 0 no, 10 yes.")
DERIVED(9008, "DCGM_EXP_FIELD_POLICY_ENABLED", NULL, "1 for each condition of a policy that is set.")
DERIVED(9009, "DCGM_EXP_FIELD_POLICY_CURRENT_VALUE", NULL, "The reading that a policy's condition judges.")
DERIVED(9010, "DCGM_EXP_FIELD_POLICY_THRESHOLD", NULL, "The limit of a policy's condition, if it has one.")
DERIVED(9011, "DCGM_EXP_FIELD_POLICY_VIOLATION_COUNT", NULL, "Notices that a policy's condition has given.")
DERIVED(9012, "DCGM_EXP_FIELD_POLICY_LAST_TRIGGER_TIMESTAMP_SECONDS", NULL, "When a policy's condition last gave a notice, in seconds since 1970.")
