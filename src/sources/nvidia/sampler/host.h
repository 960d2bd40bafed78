/* CUPTI's host side, which turns metric names into a configuration. It needs no GPU. */
#pragma once

#include "sources/nvidia/abi/cupti.h"

struct chip {
    char name[16];
    uint8_t *availability; /* which counters this very GPU has; NULL for the chip in general */
    bool for_ranges;       /* the metrics of range profiling, not those of sampling */
};

enum status host_open(const struct chip *chip, struct cupti_host **out, struct reason *why);
void host_close(struct cupti_host *host); /* accepts NULL */

/* Metrics compiled for sampling. CUPTI keeps pointers into `config` while a session runs. */
struct program {
    struct cupti_host *host;
    uint8_t *config;
    size_t config_size;
    size_t passes;
};

/* On failure nothing is left to free. A metric that the chip lacks is STATUS_UNSUPPORTED. */
enum status program_compile(const struct chip *chip, const char *const *metrics, size_t count,
                            struct program *out, struct reason *why);
void program_free(struct program *program); /* safe to repeat, unlike CUPTI's own call */

enum status host_count_passes(const struct chip *chip, const char *const *metrics, size_t count,
                              size_t *passes, struct reason *why);
