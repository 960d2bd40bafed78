/* The counter image: the caller's memory, into which samples are decoded. */
#pragma once

#include "cupti/metric_set.h"

struct sample {
    int64_t start_ns, end_ns; /* wall clock */
    struct quantities mean;
};

size_t image_size_for(size_t samples);
bool image_initialize(uint8_t *image, size_t size, const struct metric_set *set,
                      const struct gpu *gpu);
bool image_is_valid(const uint8_t *image, size_t size);

size_t image_count(const uint8_t *image); /* of a valid one */

/* Takes a valid image. False if it is full. */
bool image_append(uint8_t *image, const struct sample *sample);
