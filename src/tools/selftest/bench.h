/* Running the known loads through the CUDA driver. All that it takes is freed by exiting. */
#pragma once

#include "tools/selftest/loads.h"

struct bench {
    struct load_device device;
    struct work_log log;
    struct work_step step; /* the one under way */

    uint64_t scratch, swept; /* device addresses */
    void *pinned;

    const struct known_load *load;
    struct cuda_kernel *kernel;
    double amount; /* of a step: a kernel's rounds, or the number of sweeps or copies */
};

enum status bench_open(struct bench *bench, const char *uuid, struct reason *why);
enum status bench_choose(struct bench *bench, const struct known_load *load, struct reason *why);

/* Runs the chosen load for some tens of milliseconds, and adds that to the log. */
enum status bench_step(struct bench *bench, struct reason *why);
