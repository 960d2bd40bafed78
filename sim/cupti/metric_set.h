/* A set of metrics, which is also the configuration image, and what the hardware makes of it. */
#pragma once

#include "cupti/metrics.h"

#define METRIC_SET_MAGIC UINT64_C(0x6769666e6f636777)

struct metric_set {
    uint64_t magic;
    unsigned chip;
    bool has[MAX_METRICS];
};

/* False if the bytes are not a configuration image. */
bool set_from_image(const uint8_t *image, size_t size, struct metric_set *out);

size_t set_passes(const struct metric_set *set);
bool set_can_be_sampled(const struct metric_set *set);

/* What the set adds to the hardware buffer, beyond its samples, while every SM is active. */
double set_flood_bytes_per_s(const struct metric_set *set, const struct gpu *gpu);
