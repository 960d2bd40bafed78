/* How NVML gives a device field. The worker carries recipes out. */
#pragma once

#include <stdint.h>

enum nvml_call {
    CALL_NONE,

    /* Entries of the one batch of field values: `argument` is NVML's id and `part` the scope. */
    CALL_VALUE,
    CALL_SENSOR,     /* reads 0 where the sensor is missing */
    CALL_ERROR_RATE, /* a packed mantissa and exponent */
    CALL_LINK_SUM,   /* added up over the links that have it */
    CALL_THROUGHPUT, /* the rate of totals in KiB; `argument` is an enum link_way */

    CALL_PEERS, /* left to the lane, which knows the GPUs that may be asked about */

    /* Functions of their own: `argument` is passed on and `part` picks one of the results. */
    CALL_DRIVER_VERSION,
    CALL_NVML_VERSION,
    CALL_BRAND,
    CALL_SERIAL,
    CALL_INFOROM,
    CALL_INFOROM_IMAGE,
    CALL_VBIOS,
    CALL_CLOCK,
    CALL_CLOCK_EVENTS,
    CALL_TEMPERATURE,
    CALL_POWER,
    CALL_POWER_LIMIT,
    CALL_PCIE_REPLAYS,
    CALL_UTILIZATION, /* part 0 is the GPU and part 1 its memory */
    CALL_ENCODER,
    CALL_DECODER,
    CALL_MEMORY,
    CALL_RETIRED_PAGES,
    CALL_VGPU_LICENSE,
    CALL_PROCESS_NAME,
    CALL_GPU_COUNT,
    CALL_CUDA_VERSION,
    CALL_NAME,
    CALL_INDEX,
    CALL_UUID,
    CALL_VISIBLE_NAME,
    CALL_MINOR_NUMBER,
    CALL_PCI,
    CALL_COMPUTE_CAPABILITY,
    CALL_COMPUTE_MODE,
    CALL_PERSISTENCE,
    CALL_MIG_MODE,
    CALL_MIG_CAPACITY,
    CALL_CPU_AFFINITY,
    CALL_MEMORY_AFFINITY,
    CALL_CONFIDENTIAL,
    CALL_INFOROM_CHECKSUM,
    CALL_INFOROM_VALID,
    CALL_GPM_SUPPORT,
    CALL_VIRTUAL_MODE,
    CALL_PLATFORM,
    CALL_APPLICATION_CLOCK,
    CALL_MAX_CLOCK,
    CALL_AUTO_BOOST,
    CALL_PERFORMANCE_STATE,
    CALL_FAN,
    CALL_TEMPERATURE_LIMIT,
    CALL_TEMPERATURE_MARGIN,
    CALL_POWER_SETTING,
    CALL_POWER_RANGE,
    CALL_POWER_DEFAULT,
    CALL_PCIE_MAX_GENERATION,
    CALL_PCIE_MAX_WIDTH,
    CALL_PCIE_GENERATION,
    CALL_PCIE_WIDTH,
    CALL_BAR1,
    CALL_ECC_ERRORS,
    CALL_SRAM_STATUS,
    CALL_SPARE_ROWS,
    CALL_UNREPAIRABLE,
    CALL_FABRIC,
    CALL_LINKS_UP,
    CALL_LINK_ERRORS, /* `part` is the link */
    CALL_COUNT
};

enum nvml_memory_part {
    MEMORY_TOTAL,
    MEMORY_FREE,
    MEMORY_USED,
    MEMORY_RESERVED,
    MEMORY_USED_BILLIONTHS,
};

/* A call's texts come before its numbers. */
enum nvml_pci_part {
    PCI_BUS_ID,
    PCI_DEVICE_ID,
    PCI_SUBSYSTEM_ID,
};

enum nvml_fabric_part {
    FABRIC_CLUSTER,
    FABRIC_STATE,
    FABRIC_RESULT,
    FABRIC_CLIQUE,
    FABRIC_HEALTH,
    FABRIC_SUMMARY,
};

enum nvml_platform_part {
    PLATFORM_GUID,
    PLATFORM_CHASSIS,
    PLATFORM_SLOT,
    PLATFORM_TRAY,
    PLATFORM_HOST,
    PLATFORM_PEER_TYPE,
    PLATFORM_MODULE,
};

enum link_way {
    WAY_SENT = 1,
    WAY_RECEIVED = 2,
    WAY_BOTH = WAY_SENT | WAY_RECEIVED,
};

enum {
    MAX_LINKS = 18,
    ALL_LINKS = -1, /* as a scope */
};

/* The argument of CALL_ECC_ERRORS: a hexadecimal digit for each of NVML's three. */
#define ECC_COUNTER(kind, span, place) ((kind) << 8 | (span) << 4 | (place))

struct nvml_recipe {
    uint8_t call; /* enum nvml_call */
    int8_t part;
    uint16_t argument;
};
