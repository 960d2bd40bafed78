/* What the system and the board are. The row macros are in macros.h. */
/* clang-format off */
TEXT(1, "DCGM_FI_SYSTEM_DRIVER_VERSION", "DCGM_FI_DRIVER_VERSION", DRIVER_VERSION, 0, "Version of the NVIDIA driver.")
TEXT(2, "DCGM_FI_SYSTEM_NVML_VERSION", "DCGM_FI_NVML_VERSION", NVML_VERSION, 0, "Version of the NVML library.")
TEXT(3, "DCGM_FI_SYSTEM_PROCESS_NAME", "DCGM_FI_PROCESS_NAME", PROCESS_NAME, 0,
    "Name of the program that reads the GPUs.")
INTEGER(4, "DCGM_FI_SYSTEM_GPU_QUANTITY", "DCGM_FI_DEV_COUNT", GPU_COUNT, 0, 0, MAX_SMALL,
    "Number of GPUs that the driver sees.")
INTEGER(5, "DCGM_FI_CUDA_DRIVER_VERSION", NULL, CUDA_VERSION, 0, 0, 1e6,
    "Newest CUDA version that the driver supports, as 1000 x major + 10 x minor.")
LACKING(6, "DCGM_FI_SYSTEM_GPU_BIND_EVENT", "DCGM_FI_BIND_UNBIND_EVENT", INTEGER, BINDING)
TEXT(50, "DCGM_FI_DEV_GPU_NAME", "DCGM_FI_DEV_NAME", NAME, 0,
    "Product name of the GPU.", OF_EACH(COMPUTE_INSTANCE))
TEXT(51, "DCGM_FI_DEV_GPU_BRAND", "DCGM_FI_DEV_BRAND", BRAND, 0, "Product line that the GPU belongs to.")
INTEGER(52, "DCGM_FI_DEV_NVML_INDEX", NULL, INDEX, 0, 0, MAX_SMALL,
    "Number of the GPU in NVML and nvidia-smi.")
TEXT(53, "DCGM_FI_DEV_BOARD_SERIAL", "DCGM_FI_DEV_SERIAL", SERIAL, 0, "Serial number printed on the board.")
TEXT(54, "DCGM_FI_DEV_GPU_UUID", "DCGM_FI_DEV_UUID", UUID, 0,
    "Unique id of the GPU.", OF_EACH(COMPUTE_INSTANCE))
INTEGER(55, "DCGM_FI_DEV_GPU_MINOR_NUMBER", "DCGM_FI_DEV_MINOR_NUMBER", MINOR_NUMBER, 0, 0, MAX_SMALL,
    "The N of the GPU's device file, /dev/nvidiaN.")
TEXT(56, "DCGM_FI_DEV_INFOROM_OEM_VERSION", "DCGM_FI_DEV_OEM_INFOROM_VER", INFOROM, 0,
    "Version of the InfoROM's OEM object.")
TEXT(57, "DCGM_FI_DEV_PCI_BUS_ID", "DCGM_FI_DEV_PCI_BUSID", PCI, 0,
    "PCI address of the GPU.")
INTEGER(58, "DCGM_FI_DEV_PCI_COMBINED_ID", NULL, PCI, 0, PCI_DEVICE_ID, UINT32_MAX,
    "PCI device id in the upper 16 bits, and vendor id in the lower.")
INTEGER(59, "DCGM_FI_DEV_PCI_SUBSYS_ID", NULL, PCI, 0, PCI_SUBSYSTEM_ID, UINT32_MAX,
    "PCI subsystem id of the board.")
TEXT(60, "DCGM_FI_SYSTEM_PCI_TOPOLOGY", "DCGM_FI_GPU_TOPOLOGY_PCI", PEERS, 0,
    "A letter for the PCIe path to each GPU, from GPU 0 on: B the same board, P one switch, M several, H a host bridge, N within a NUMA node, S across nodes, - none known.")
TEXT(61, "DCGM_FI_SYSTEM_NVLINK_TOPOLOGY", "DCGM_FI_GPU_TOPOLOGY_NVLINK", PEERS, 0,
    "Where each NVLink leads: a GPU's number, sw for a switch, ?? if that is not known, -- if it is down, __ if there is no such link.")
LACKING(62, "DCGM_FI_SYSTEM_GPU_AFFINITY", "DCGM_FI_GPU_TOPOLOGY_AFFINITY", TEXT, BINARY)
INTEGER(63, "DCGM_FI_CUDA_GPU_COMPUTE_CAPABILITY", "DCGM_FI_DEV_CUDA_COMPUTE_CAPABILITY", COMPUTE_CAPABILITY, 0, 0, INT32_MAX,
    "CUDA compute capability, as 65536 x major + minor.")
INTEGER(64, "DCGM_FI_DEV_NVLINK_P2P_STATUS", "DCGM_FI_DEV_P2P_NVLINK_STATUS", PEERS, 0, 0, MAX_MASK,
    "Bit n is set if GPU n can be reached over NVLink.", SIGNED)
INTEGER(65, "DCGM_FI_DEV_GPU_COMPUTE_MODE", "DCGM_FI_DEV_COMPUTE_MODE", COMPUTE_MODE, 0, 0, 2,
    "Who may compute on the GPU: 0 any process, 1 none, 2 one at a time.")
INTEGER(66, "DCGM_FI_DEV_GPU_PERSISTENCE_MODE", "DCGM_FI_DEV_PERSISTENCE_MODE", PERSISTENCE, 0, 0, 1,
    "1 if the driver keeps the GPU ready while nothing uses it, else 0.")
INTEGER(67, "DCGM_FI_DEV_MIG_MODE", NULL, MIG_MODE, 0, 0, 1,
    "1 if MIG is on, else 0.")
TEXT(68, "DCGM_FI_CUDA_GPU_VISIBLE_DEVICES", "DCGM_FI_DEV_CUDA_VISIBLE_DEVICES_STR", VISIBLE_NAME, 0,
    "What selects this GPU in CUDA_VISIBLE_DEVICES.", OF_EACH(COMPUTE_INSTANCE))
INTEGER(69, "DCGM_FI_DEV_MIG_MAX_SLICES", NULL, MIG_CAPACITY, 0, 0, MAX_SMALL,
    "Most MIG devices that the GPU can hold; 0 while MIG is off.")
INTEGER(70, "DCGM_FI_DEV_CPU_AFFINITY_0", NULL, CPU_AFFINITY, 0, 0, MAX_MASK,
    "Signed bit mask of the CPUs near the GPU, among CPUs 0 to 63.", SIGNED)
INTEGER(71, "DCGM_FI_DEV_CPU_AFFINITY_1", NULL, CPU_AFFINITY, 0, 1, MAX_MASK,
    "Signed bit mask of the CPUs near the GPU, among CPUs 64 to 127.", SIGNED)
INTEGER(72, "DCGM_FI_DEV_CPU_AFFINITY_2", NULL, CPU_AFFINITY, 0, 2, MAX_MASK,
    "Signed bit mask of the CPUs near the GPU, among CPUs 128 to 191.", SIGNED)
INTEGER(73, "DCGM_FI_DEV_CPU_AFFINITY_3", NULL, CPU_AFFINITY, 0, 3, MAX_MASK,
    "Signed bit mask of the CPUs near the GPU, among CPUs 192 to 255.", SIGNED)
INTEGER(74, "DCGM_FI_DEV_CC_MODE", NULL, CONFIDENTIAL, 0, 0, 1,
    "1 if confidential computing is on, else 0.")
LACKING(75, "DCGM_FI_DEV_MIG_ATTRIBUTES", NULL, TEXT, BINARY)
LACKING(76, "DCGM_FI_DEV_MIG_GI_INFO", NULL, TEXT, BINARY)
LACKING(77, "DCGM_FI_DEV_MIG_CI_INFO", NULL, TEXT, BINARY)
TEXT(80, "DCGM_FI_DEV_INFOROM_ECC_VERSION", "DCGM_FI_DEV_ECC_INFOROM_VER", INFOROM, 1,
    "Version of the InfoROM's ECC object.")
TEXT(81, "DCGM_FI_DEV_INFOROM_POWER_VERSION", "DCGM_FI_DEV_POWER_INFOROM_VER", INFOROM, 2,
    "Version of the InfoROM's power object.")
TEXT(82, "DCGM_FI_DEV_INFOROM_IMAGE_VERSION", "DCGM_FI_DEV_INFOROM_IMAGE_VER", INFOROM_IMAGE, 0,
    "Version of the InfoROM as a whole.")
INTEGER(83, "DCGM_FI_DEV_INFOROM_CHECKSUM", "DCGM_FI_DEV_INFOROM_CONFIG_CHECK", INFOROM_CHECKSUM, 0, 0, UINT32_MAX,
    "Checksum of the InfoROM's settings. Read once an hour.")
INTEGER(84, "DCGM_FI_DEV_INFOROM_VALID", "DCGM_FI_DEV_INFOROM_CONFIG_VALID", INFOROM_VALID, 0, 0, 1,
    "1 if the InfoROM is intact, 0 if it is corrupt. Checked once an hour.")
TEXT(85, "DCGM_FI_DEV_VBIOS_VERSION", NULL, VBIOS, 0, "Version of the board's video BIOS.")
INTEGER(86, "DCGM_FI_DEV_MEMORY_AFFINITY_0", "DCGM_FI_DEV_MEM_AFFINITY_0", MEMORY_AFFINITY, 0, 0, MAX_MASK,
    "Signed bit mask of the NUMA nodes near the GPU, among nodes 0 to 63.", SIGNED)
INTEGER(87, "DCGM_FI_DEV_MEMORY_AFFINITY_1", "DCGM_FI_DEV_MEM_AFFINITY_1", MEMORY_AFFINITY, 0, 1, MAX_MASK,
    "Signed bit mask of the NUMA nodes near the GPU, among nodes 64 to 127.", SIGNED)
INTEGER(88, "DCGM_FI_DEV_MEMORY_AFFINITY_2", "DCGM_FI_DEV_MEM_AFFINITY_2", MEMORY_AFFINITY, 0, 2, MAX_MASK,
    "Signed bit mask of the NUMA nodes near the GPU, among nodes 128 to 191.", SIGNED)
INTEGER(89, "DCGM_FI_DEV_MEMORY_AFFINITY_3", "DCGM_FI_DEV_MEM_AFFINITY_3", MEMORY_AFFINITY, 0, 3, MAX_MASK,
    "Signed bit mask of the NUMA nodes near the GPU, among nodes 192 to 255.", SIGNED)
SCALED(90, "DCGM_FI_DEV_BAR1_TOTAL", NULL, INTEGER, BAR1, 0, MEMORY_TOTAL, 1.0 / MIB, MAX_MIB,
    "Size of the PCIe window onto device memory (BAR1), in MiB.", OF_EACH(GPU_INSTANCE))
LACKING(91, "DCGM_FI_SYSTEM_GPU_SYNC_BOOST", "DCGM_FI_SYNC_BOOST", TEXT, NEVER_FILLED)
SCALED(92, "DCGM_FI_DEV_BAR1_USED", NULL, INTEGER, BAR1, 0, MEMORY_USED, 1.0 / MIB, MAX_MIB,
    "Part of the BAR1 window that is mapped, in MiB.", OF_EACH(GPU_INSTANCE))
SCALED(93, "DCGM_FI_DEV_BAR1_FREE", NULL, INTEGER, BAR1, 0, MEMORY_FREE, 1.0 / MIB, MAX_MIB,
    "Part of the BAR1 window that is free, in MiB.", OF_EACH(GPU_INSTANCE))
INTEGER(94, "DCGM_FI_DEV_GPM_SUPPORT", NULL, GPM_SUPPORT, 0, 0, 1,
    "1 if the GPU and driver offer GPM profiling, else 0.")
