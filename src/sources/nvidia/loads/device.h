/* One GPU, opened through the CUDA driver to run loads. Exiting frees all that it takes. */
#pragma once

#include "base/reason.h"

/* What CUDA says of the GPU. */
struct cuda_device_facts {
    int sm_count;
    int capability;               /* 75 for 7.5 */
    double dram_peak_bytes_per_s; /* 0 if CUDA gives no memory clock or bus width */
    double sm_peak_hz;
    uint64_t l2_bytes;
    bool shares_host_memory;
};

/*
 * Hears the share of a test that is done, from 0 to 1, after every few kernels or copies. While it
 * returns true, arithmetic and copies go on past their duration.
 */
struct load_progress {
    bool (*report)(void *context, double done); /* may be NULL */
    void *context;
};

struct load_device {
    struct cuda_device_facts facts;
    struct load_progress progress; /* the caller may set it after opening */

    struct cuda_context *context;
    int handle;
    struct cuda_event *start, *end;
    struct loaded_module *modules;
};

/* Loads the driver, and makes a context on the GPU that NVML calls `uuid` this thread's. */
enum status load_device_open(struct load_device *device, const char *uuid, struct reason *why);

/* Gives up the context, with all that was allocated in it. */
void load_device_close(struct load_device *device);
