/* The GPU models that can be simulated. */
#pragma once

#include "base/util.h"

enum {
    OLD_DRIVER = 470,
    CURRENT_DRIVER = 580,
};

enum feature {
    HAS_ECC = 1 << 0,
    HAS_RETIRED_PAGES = 1 << 1,
    HAS_REMAPPED_ROWS = 1 << 2,
    HAS_MEMORY_SENSOR = 1 << 3,
    HAS_ENERGY = 1 << 4,
    HAS_SERIAL = 1 << 5,
    HAS_GPM = 1 << 6,
    HAS_NVLINK = 1 << 7,
    HAS_FAN = 1 << 12,
};

struct profile {
    const char *key, *name, *chip;
    unsigned architecture;
    int brand;
    unsigned features;
    unsigned only_driver; /* 0 if either will do */
    unsigned device_id, subsystem_id;
    unsigned sm_count, warps_per_sm, nvlinks;
    unsigned sm_mhz, idle_sm_mhz, memory_mhz;
    unsigned memory_mib, reserved_mib;
    unsigned bar1_mib, pcie_generation, capability; /* 10 x major + minor */
    double idle_w, lowest_limit_w, limit_w;
    const char *vbios, *inforom_image;
    const char *inforom[3]; /* OEM, ECC and power; NULL if absent */
};

extern const struct profile profiles[];
extern const size_t profile_count;
