/* What a front end asks of a check. A zeroed request is level 1 on every GPU. */
#pragma once

#include "model/documents/check.h"

#define CHECK_BIT(test) (1U << (test))

/* NVML's clock events that count against a test. */
enum {
    SLOWDOWN_HARDWARE = 0x8,
    SLOWDOWN_SOFTWARE_THERMAL = 0x20,
    SLOWDOWN_HARDWARE_THERMAL = 0x40,
    SLOWDOWN_POWER_BRAKE = 0x80,
};

/* Each takes the place of the expectation that comes from the GPU. 0 or absent is not given. */
struct check_limits {
    unsigned pcie_generation, pcie_lanes; /* the least; so are the next four */
    double pcie_bytes_per_s, memory_bytes_per_s;
    double power_watts, operations_per_s; /* of the sustained load; the power is its peak */
    double tested_share;                  /* of the memory that is free */
    double slower_share;                  /* by which a GPU may trail the GPUs like it */
    double temperature_c;
    struct optional_integer replays, corrected_errors; /* the most in one test */
    struct optional_integer nvlinks_up;
};

/* A warning or a failure that becomes a note. */
struct check_exemption {
    const char *gpu;   /* a number, a UUID or a bus id; NULL for all */
    const char *cause; /* a cause's name, or DCGM's, such as "DCGM_FR_XID_ERROR" */
};

/* Inputs that make a sound GPU fail, to show that the detectors work. They open no incident. */
struct check_flips {
    struct optional_integer offset; /* in the memory tests' buffer; a multiple of 8 */
    unsigned bit;
    struct optional_integer sm; /* whose result the arithmetic and sustained tests change */
    unsigned pipe;              /* an enum pipe */
};

struct check_request {
    scalar_array gpus;   /* numbers, UUIDs and bus ids, as texts; with none, see `visible` */
    const char *visible; /* CUDA_VISIBLE_DEVICES, which chooses if `gpus` does not; or NULL */
    bool counts_by_bus;  /* CUDA_DEVICE_ORDER is PCI_BUS_ID */
    unsigned tests;      /* CHECK_BITs; the software test always runs */
    int64_t duration_ns[CHECK_TEST_COUNT]; /* 0 for the test's own */
    int64_t timeout_ns;                    /* of the whole; 0 for none */
    int64_t silence_ns;                    /* after which a test has hung; 0 for the default */
    bool force;                            /* load a GPU that is busy or has failed */
    bool fails_early;                      /* stop everything at the first failure */
    bool wants_dedicated; /* persistence mode that is off, and a display, are warnings */
    unsigned ignored_slowdowns;
    ARRAY_OF(struct check_exemption) exemptions;
    struct optional_integer gpu_count; /* that the driver must list */
    struct check_limits limits;
    struct check_flips flips;
};

/* Sets the tests and durations of a level from 1 to 4. */
void check_request_level(struct check_request *request, unsigned level);

/* For how long the test runs, or 0 if it goes through its work once. */
int64_t check_duration_ns(const struct check_request *request, enum check_test test);
