/* The known loads: what each runs, and what it must make the fields read. */
#pragma once

#include "sources/nvidia/loads/device.h"

enum load_id {
    LOAD_IDLE,
    LOAD_ONE_SM,
    LOAD_FP32,
    LOAD_FP64,
    LOAD_TENSOR,
    LOAD_DRAM,
    LOAD_PCIE_RX,
    LOAD_PCIE_TX,
    LOAD_HALF_DUTY,
    LOAD_BAD_WRITE, /* provokes Xid 31; no test runs it unasked */
    LOAD_COUNT
};

enum work {
    WORK_NONE,
    WORK_ONE_BLOCK,
    WORK_EVERY_SM,
    WORK_SWEEP, /* over much more memory than any cache holds */
    WORK_COPY_IN,
    WORK_COPY_OUT,
    WORK_BAD_ADDRESS,
};

/* What a field's expected value follows from. */
enum basis {
    BASIS_UNUSED_UNIT,
    BASIS_QUIET_LINK,
    BASIS_BUSY_TIME,
    BASIS_ONE_SM,
    BASIS_FULL_PIPE,
    BASIS_TENSOR_FLOOR,
    BASIS_DRAM_BYTES,
    BASIS_PAYLOAD,
};

enum {
    MAX_CHECKS = 5
};

struct check {
    unsigned field_id; /* 0 ends the list */
    enum basis basis;
};

struct known_load {
    const char *name;
    enum work work;
    const char *kernel;
    bool needs_tensor_cores;
    bool rests; /* for as long as it works */
    struct check checks[MAX_CHECKS];
};

extern const struct known_load known_loads[LOAD_COUNT];

size_t load_check_count(const struct known_load *load);

/* Some tens of milliseconds of a load, by its own count. */
struct work_step {
    int64_t start_ns;   /* by the wall clock, like the times of readings */
    float busy_seconds; /* from CUDA events */
    float bytes;
};

enum {
    WORK_LOG_STEPS = 4096 /* 80 s, which is longer than a load waits for its readings */
};

/* The latest steps, in a ring. */
struct work_log {
    size_t count; /* ever */
    struct work_step steps[WORK_LOG_STEPS];
};

/* The time that a mean of readings covers, by their own times. */
struct reading_span {
    int64_t from_ns, to_ns;
    bool has_gaps; /* sets of counters took turns, so it covers unknown parts of that time */
};

struct expectation {
    double value; /* NAN where only a floor is known */
    double low, high;
};

/* What the work done in the span must make a field read. */
struct expectation load_expect(enum basis basis, const struct cuda_device_facts *device,
                               const struct work_log *log, struct reading_span span);
