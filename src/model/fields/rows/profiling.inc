/* Profiling. The row macros are in macros.h. */
/* clang-format off */
RATIO(1001, "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", "DCGM_FI_PROF_GR_ENGINE_ACTIVE dcgm_fi_prof_gr_engine_active", 1, "graphics",
    "Share of time in which the graphics and compute engine had work, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1002, "DCGM_FI_PROF_SM_UTIL_RATIO", "DCGM_FI_PROF_SM_ACTIVE dcgm_fi_prof_sm_active", 2, "sm",
    "Share of cycles in which a multiprocessor held a warp, averaged over all of them, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1003, "DCGM_FI_PROF_SM_OCCUPANCY_RATIO", "DCGM_FI_PROF_SM_OCCUPANCY dcgm_fi_prof_sm_occupancy", 3, "occupancy",
    "Resident warps as a share of the most that fit, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1004, "DCGM_FI_PROF_TENSOR_UTIL_RATIO", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE dcgm_fi_prof_pipe_tensor_active", 5, "tensor",
    "Share of cycles in which the tensor cores worked, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1005, "DCGM_FI_PROF_DRAM_UTIL_RATIO", "DCGM_FI_PROF_DRAM_ACTIVE dcgm_fi_prof_dram_active", 10, "dram",
    "Device memory traffic as a share of peak bandwidth, from 0 to 1.", OF_EACH(GPU_INSTANCE))
RATIO(1006, "DCGM_FI_PROF_FP64_UTIL_RATIO", "DCGM_FI_PROF_PIPE_FP64_ACTIVE", 11, "fp64",
    "Share of cycles in which the FP64 pipes worked, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1007, "DCGM_FI_PROF_FP32_UTIL_RATIO", "DCGM_FI_PROF_PIPE_FP32_ACTIVE", 12, "fp32",
    "Share of cycles in which the FP32 pipes worked, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1008, "DCGM_FI_PROF_FP16_UTIL_RATIO", "DCGM_FI_PROF_PIPE_FP16_ACTIVE", 13, "fp16",
    "Share of cycles in which the FP16 pipes worked, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
PCIE_RATE(1009, "DCGM_FI_PROF_PCIE_TX_BYTES", "dcgm_fi_prof_pcie_tx_bytes", 20,
    "Bytes a second that the GPU sent over PCIe, headers included.")
PCIE_RATE(1010, "DCGM_FI_PROF_PCIE_RX_BYTES", "dcgm_fi_prof_pcie_rx_bytes", 21,
    "Bytes a second that the GPU received over PCIe, headers included.")
LINK_RATE(1011, "DCGM_FI_PROF_NVLINK_TX_BYTES", NULL, 61, "Bytes a second sent on all NVLinks.")
LINK_RATE(1012, "DCGM_FI_PROF_NVLINK_RX_BYTES", NULL, 60, "Bytes a second received on all NVLinks.")
RATIO(1013, "DCGM_FI_PROF_IMMA_UTIL_RATIO", "DCGM_FI_PROF_PIPE_TENSOR_IMMA_ACTIVE", 9, "imma",
    "Share of cycles in which the tensor cores did integer work, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1014, "DCGM_FI_PROF_HMMA_UTIL_RATIO", "DCGM_FI_PROF_PIPE_TENSOR_HMMA_ACTIVE", 7, "hmma",
    "Share of cycles in which the tensor cores did half-precision work, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1015, "DCGM_FI_PROF_DFMA_UTIL_RATIO", "DCGM_FI_PROF_PIPE_TENSOR_DFMA_ACTIVE", 6, "dfma",
    "Share of cycles in which the tensor cores did double-precision work, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1016, "DCGM_FI_PROF_INT_UTIL_RATIO", "DCGM_FI_PROF_PIPE_INT_ACTIVE", 4, "integer",
    "Share of cycles in which the integer pipes worked, from 0 to 1.", OF_EACH(COMPUTE_INSTANCE))
RATIO(1017, "DCGM_FI_PROF_NVDEC_UTIL_0_RATIO", "DCGM_FI_PROF_NVDEC0_ACTIVE", 30, NULL,
    "Busy share of video decoder 0, from 0 to 1.")
RATIO(1018, "DCGM_FI_PROF_NVDEC_UTIL_1_RATIO", "DCGM_FI_PROF_NVDEC1_ACTIVE", 31, NULL,
    "Busy share of video decoder 1, from 0 to 1.")
RATIO(1019, "DCGM_FI_PROF_NVDEC_UTIL_2_RATIO", "DCGM_FI_PROF_NVDEC2_ACTIVE", 32, NULL,
    "Busy share of video decoder 2, from 0 to 1.")
RATIO(1020, "DCGM_FI_PROF_NVDEC_UTIL_3_RATIO", "DCGM_FI_PROF_NVDEC3_ACTIVE", 33, NULL,
    "Busy share of video decoder 3, from 0 to 1.")
RATIO(1021, "DCGM_FI_PROF_NVDEC_UTIL_4_RATIO", "DCGM_FI_PROF_NVDEC4_ACTIVE", 34, NULL,
    "Busy share of video decoder 4, from 0 to 1.")
RATIO(1022, "DCGM_FI_PROF_NVDEC_UTIL_5_RATIO", "DCGM_FI_PROF_NVDEC5_ACTIVE", 35, NULL,
    "Busy share of video decoder 5, from 0 to 1.")
RATIO(1023, "DCGM_FI_PROF_NVDEC_UTIL_6_RATIO", "DCGM_FI_PROF_NVDEC6_ACTIVE", 36, NULL,
    "Busy share of video decoder 6, from 0 to 1.")
RATIO(1024, "DCGM_FI_PROF_NVDEC_UTIL_7_RATIO", "DCGM_FI_PROF_NVDEC7_ACTIVE", 37, NULL,
    "Busy share of video decoder 7, from 0 to 1.")
RATIO(1025, "DCGM_FI_PROF_NVJPG_UTIL_0_RATIO", "DCGM_FI_PROF_NVJPG0_ACTIVE", 40, NULL,
    "Busy share of JPEG decoder 0, from 0 to 1.")
RATIO(1026, "DCGM_FI_PROF_NVJPG_UTIL_1_RATIO", "DCGM_FI_PROF_NVJPG1_ACTIVE", 41, NULL,
    "Busy share of JPEG decoder 1, from 0 to 1.")
RATIO(1027, "DCGM_FI_PROF_NVJPG_UTIL_2_RATIO", "DCGM_FI_PROF_NVJPG2_ACTIVE", 42, NULL,
    "Busy share of JPEG decoder 2, from 0 to 1.")
RATIO(1028, "DCGM_FI_PROF_NVJPG_UTIL_3_RATIO", "DCGM_FI_PROF_NVJPG3_ACTIVE", 43, NULL,
    "Busy share of JPEG decoder 3, from 0 to 1.")
RATIO(1029, "DCGM_FI_PROF_NVJPG_UTIL_4_RATIO", "DCGM_FI_PROF_NVJPG4_ACTIVE", 44, NULL,
    "Busy share of JPEG decoder 4, from 0 to 1.")
RATIO(1030, "DCGM_FI_PROF_NVJPG_UTIL_5_RATIO", "DCGM_FI_PROF_NVJPG5_ACTIVE", 45, NULL,
    "Busy share of JPEG decoder 5, from 0 to 1.")
RATIO(1031, "DCGM_FI_PROF_NVJPG_UTIL_6_RATIO", "DCGM_FI_PROF_NVJPG6_ACTIVE", 46, NULL,
    "Busy share of JPEG decoder 6, from 0 to 1.")
RATIO(1032, "DCGM_FI_PROF_NVJPG_UTIL_7_RATIO", "DCGM_FI_PROF_NVJPG7_ACTIVE", 47, NULL,
    "Busy share of JPEG decoder 7, from 0 to 1.")
RATIO(1033, "DCGM_FI_PROF_NVOFA_UTIL_0_RATIO", "DCGM_FI_PROF_NVOFA0_ACTIVE", 50, NULL,
    "Busy share of optical flow engine 0, from 0 to 1.")
RATIO(1034, "DCGM_FI_PROF_NVOFA_UTIL_1_RATIO", "DCGM_FI_PROF_NVOFA1_ACTIVE", 51, NULL,
    "Busy share of optical flow engine 1, from 0 to 1.")
LINK_RATE(1040, "DCGM_FI_PROF_NVLINK_L0_TX_BYTES", NULL, 63, "Bytes a second sent on NVLink 0.")
LINK_RATE(1041, "DCGM_FI_PROF_NVLINK_L0_RX_BYTES", NULL, 62, "Bytes a second received on NVLink 0.")
LINK_RATE(1042, "DCGM_FI_PROF_NVLINK_L1_TX_BYTES", NULL, 65, "Bytes a second sent on NVLink 1.")
LINK_RATE(1043, "DCGM_FI_PROF_NVLINK_L1_RX_BYTES", NULL, 64, "Bytes a second received on NVLink 1.")
LINK_RATE(1044, "DCGM_FI_PROF_NVLINK_L2_TX_BYTES", NULL, 67, "Bytes a second sent on NVLink 2.")
LINK_RATE(1045, "DCGM_FI_PROF_NVLINK_L2_RX_BYTES", NULL, 66, "Bytes a second received on NVLink 2.")
LINK_RATE(1046, "DCGM_FI_PROF_NVLINK_L3_TX_BYTES", NULL, 69, "Bytes a second sent on NVLink 3.")
LINK_RATE(1047, "DCGM_FI_PROF_NVLINK_L3_RX_BYTES", NULL, 68, "Bytes a second received on NVLink 3.")
LINK_RATE(1048, "DCGM_FI_PROF_NVLINK_L4_TX_BYTES", NULL, 71, "Bytes a second sent on NVLink 4.")
LINK_RATE(1049, "DCGM_FI_PROF_NVLINK_L4_RX_BYTES", NULL, 70, "Bytes a second received on NVLink 4.")
LINK_RATE(1050, "DCGM_FI_PROF_NVLINK_L5_TX_BYTES", NULL, 73, "Bytes a second sent on NVLink 5.")
LINK_RATE(1051, "DCGM_FI_PROF_NVLINK_L5_RX_BYTES", NULL, 72, "Bytes a second received on NVLink 5.")
LINK_RATE(1052, "DCGM_FI_PROF_NVLINK_L6_TX_BYTES", NULL, 75, "Bytes a second sent on NVLink 6.")
LINK_RATE(1053, "DCGM_FI_PROF_NVLINK_L6_RX_BYTES", NULL, 74, "Bytes a second received on NVLink 6.")
LINK_RATE(1054, "DCGM_FI_PROF_NVLINK_L7_TX_BYTES", NULL, 77, "Bytes a second sent on NVLink 7.")
LINK_RATE(1055, "DCGM_FI_PROF_NVLINK_L7_RX_BYTES", NULL, 76, "Bytes a second received on NVLink 7.")
LINK_RATE(1056, "DCGM_FI_PROF_NVLINK_L8_TX_BYTES", NULL, 79, "Bytes a second sent on NVLink 8.")
LINK_RATE(1057, "DCGM_FI_PROF_NVLINK_L8_RX_BYTES", NULL, 78, "Bytes a second received on NVLink 8.")
LINK_RATE(1058, "DCGM_FI_PROF_NVLINK_L9_TX_BYTES", NULL, 81, "Bytes a second sent on NVLink 9.")
LINK_RATE(1059, "DCGM_FI_PROF_NVLINK_L9_RX_BYTES", NULL, 80, "Bytes a second received on NVLink 9.")
LINK_RATE(1060, "DCGM_FI_PROF_NVLINK_L10_TX_BYTES", NULL, 83, "Bytes a second sent on NVLink 10.")
LINK_RATE(1061, "DCGM_FI_PROF_NVLINK_L10_RX_BYTES", NULL, 82, "Bytes a second received on NVLink 10.")
LINK_RATE(1062, "DCGM_FI_PROF_NVLINK_L11_TX_BYTES", NULL, 85, "Bytes a second sent on NVLink 11.")
LINK_RATE(1063, "DCGM_FI_PROF_NVLINK_L11_RX_BYTES", NULL, 84, "Bytes a second received on NVLink 11.")
LINK_RATE(1064, "DCGM_FI_PROF_NVLINK_L12_TX_BYTES", NULL, 87, "Bytes a second sent on NVLink 12.")
LINK_RATE(1065, "DCGM_FI_PROF_NVLINK_L12_RX_BYTES", NULL, 86, "Bytes a second received on NVLink 12.")
LINK_RATE(1066, "DCGM_FI_PROF_NVLINK_L13_TX_BYTES", NULL, 89, "Bytes a second sent on NVLink 13.")
LINK_RATE(1067, "DCGM_FI_PROF_NVLINK_L13_RX_BYTES", NULL, 88, "Bytes a second received on NVLink 13.")
LINK_RATE(1068, "DCGM_FI_PROF_NVLINK_L14_TX_BYTES", NULL, 91, "Bytes a second sent on NVLink 14.")
LINK_RATE(1069, "DCGM_FI_PROF_NVLINK_L14_RX_BYTES", NULL, 90, "Bytes a second received on NVLink 14.")
LINK_RATE(1070, "DCGM_FI_PROF_NVLINK_L15_TX_BYTES", NULL, 93, "Bytes a second sent on NVLink 15.")
LINK_RATE(1071, "DCGM_FI_PROF_NVLINK_L15_RX_BYTES", NULL, 92, "Bytes a second received on NVLink 15.")
LINK_RATE(1072, "DCGM_FI_PROF_NVLINK_L16_TX_BYTES", NULL, 95, "Bytes a second sent on NVLink 16.")
LINK_RATE(1073, "DCGM_FI_PROF_NVLINK_L16_RX_BYTES", NULL, 94, "Bytes a second received on NVLink 16.")
LINK_RATE(1074, "DCGM_FI_PROF_NVLINK_L17_TX_BYTES", NULL, 97, "Bytes a second sent on NVLink 17.")
LINK_RATE(1075, "DCGM_FI_PROF_NVLINK_L17_RX_BYTES", NULL, 96, "Bytes a second received on NVLink 17.")
LINK_RATE(1076, "DCGM_FI_PROF_C2C_TX_ALL_BYTES", NULL, 100,
    "Bytes a second sent on the chip-to-chip link, overhead included.")
LINK_RATE(1077, "DCGM_FI_PROF_C2C_TX_DATA_BYTES", NULL, 102,
    "Bytes a second sent on the chip-to-chip link, payload only.")
LINK_RATE(1078, "DCGM_FI_PROF_C2C_RX_ALL_BYTES", NULL, 101,
    "Bytes a second received on the chip-to-chip link, overhead included.")
LINK_RATE(1079, "DCGM_FI_PROF_C2C_RX_DATA_BYTES", NULL, 103,
    "Bytes a second received on the chip-to-chip link, payload only.")
PERCENT(1080, "DCGM_FI_PROF_HOSTMEM_CACHE_HIT", NULL, 160, "Percent of accesses to host memory that hit the cache.")
PERCENT(1081, "DCGM_FI_PROF_HOSTMEM_CACHE_MISS", NULL, 161,
    "Percent of accesses to host memory that missed the cache.")
PERCENT(1082, "DCGM_FI_PROF_PEERMEM_CACHE_HIT", NULL, 162, "Percent of accesses to peer memory that hit the cache.")
PERCENT(1083, "DCGM_FI_PROF_PEERMEM_CACHE_MISS", NULL, 163,
    "Percent of accesses to peer memory that missed the cache.")
TOTAL(1084, "DCGM_FI_PROF_SM_CYCLES_ELAPSED_TOTAL", NULL, 248, "Running total of multiprocessor cycles, busy or idle.")
TOTAL(1085, "DCGM_FI_PROF_SM_CYCLES_ACTIVE_TOTAL", NULL, 249,
    "Running total of cycles in which multiprocessors held a warp.")
TOTAL(1086, "DCGM_FI_PROF_MMA_CYCLES_ACTIVE_TOTAL", NULL, 250,
    "Running total of cycles in which the tensor cores worked.")
TOTAL(1087, "DCGM_FI_PROF_DMMA_CYCLES_ACTIVE_TOTAL", NULL, 251,
    "Running total of cycles in which the tensor cores ran DMMA instructions.")
TOTAL(1088, "DCGM_FI_PROF_HMMA_CYCLES_ACTIVE_TOTAL", NULL, 252,
    "Running total of cycles in which the tensor cores ran HMMA instructions.")
TOTAL(1089, "DCGM_FI_PROF_IMMA_CYCLES_ACTIVE_TOTAL", NULL, 253,
    "Running total of cycles in which the tensor cores ran IMMA instructions.")
TOTAL(1090, "DCGM_FI_PROF_DFMA_CYCLES_ACTIVE_TOTAL", NULL, 254,
    "Running total of cycles in which the tensor cores ran DFMA instructions.")
TOTAL(1091, "DCGM_FI_PROF_PCIE_TX_BYTES_TOTAL", NULL, 255, "Running total of bytes that the GPU sent over PCIe.")
TOTAL(1092, "DCGM_FI_PROF_PCIE_RX_BYTES_TOTAL", NULL, 256, "Running total of bytes that the GPU received over PCIe.")
TOTAL(1093, "DCGM_FI_PROF_INT_CYCLES_ACTIVE_TOTAL", NULL, 257,
    "Running total of cycles in which the integer pipes worked.")
TOTAL(1094, "DCGM_FI_PROF_FP64_CYCLES_ACTIVE_TOTAL", NULL, 258,
    "Running total of cycles in which the FP64 pipes worked.")
TOTAL(1095, "DCGM_FI_PROF_FP32_CYCLES_ACTIVE_TOTAL", NULL, 259,
    "Running total of cycles in which the FP32 pipes worked.")
TOTAL(1096, "DCGM_FI_PROF_FP16_CYCLES_ACTIVE_TOTAL", NULL, 260,
    "Running total of cycles in which the FP16 pipes worked.")
