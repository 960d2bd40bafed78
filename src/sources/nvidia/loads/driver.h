/* What every load does with its GPU: loading kernels, launching them, and timing. */
#pragma once

#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/loads/device.h"

enum {
    LOAD_BLOCK_THREADS = 256,
    LOAD_BLOCKS_PER_SM = 8, /* enough to fill any SM */
};

/* A call whose failure is explained in the caller's `why`. */
#define SUCCEEDS(symbol, arguments) (cuda_check(CUDA(symbol, arguments), why) == STATUS_OK)

/* Makes the device the one that this thread's calls go to. */
enum status load_device_enter(const struct load_device *device, struct reason *why);

/* The compute capability that a module's .target asks for. */
int ptx_capability(const char *ptx);

/* Compiles each module once. STATUS_UNSUPPORTED if the GPU or its driver is too old for it. */
enum status load_find_kernel(struct load_device *device, const char *ptx, const char *name,
                             struct cuda_kernel **kernel, struct reason *why);

enum status load_launch(struct cuda_kernel *kernel, size_t blocks, void **parameters,
                        struct reason *why);

/* Stopping waits for the work submitted since the start, and gives the time that the GPU took. */
enum status load_timer_start(const struct load_device *device, struct reason *why);
enum status load_timer_stop(const struct load_device *device, double *seconds, struct reason *why);

/* Work starts tiny and grows to its length, so that no GPU is too slow for it. */
double load_next_amount(double amount, double took_seconds, double wanted_seconds, double most);

/* True if the caller wants the load to go on, even if it is done. */
bool load_report_progress(const struct load_device *device, double done);

/* The share of a duration that has passed. It is 1 if the duration is 0. */
double load_time_done(int64_t start_ns, int64_t duration_ns);
