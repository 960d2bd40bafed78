/* What is wrong with a GPU's hardware. A zeroed struct is a sound GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bad_bit {
    uint64_t offset; /* of its word */
    uint64_t mask;   /* 0 if there is no such bit */
    bool value;
};

struct bad_sm {
    unsigned id;
    unsigned pipes;  /* a bit for each enum pipe that is wrong */
    uint64_t one_in; /* 0: every result */
};

enum copy_path {
    PATH_NONE,
    PATH_TO_GPU,
    PATH_FROM_GPU,
    PATH_PEER,
};

struct defects {
    struct bad_bit stuck;
    struct bad_bit coupled; /* takes its value when the same bit of the aggressor changes */
    uint64_t aggressor_offset;
    bool aggressor_falls; /* and not rises */
    uint64_t ignored_address_mask;
    struct bad_sm wrong_sm;
    unsigned idle_sms; /* so many get no work */
    double speed_lost;
    unsigned pcie_width, pcie_slot_width, pcie_generation; /* 0: the most that the GPU has */
    enum copy_path corrupt_copies;
    bool hangs, runs_hot, limits_allocation;
    uint64_t allocatable_bytes;
    unsigned xid_under_load;
};
