/* The ways in which kubelets and job files name a GPU or a MIG instance. */
#pragma once

#include "base/util.h"

/* Negative numbers and empty texts are not known, or not part of the id. */
struct device_id {
    char uuid[96], instance_uuid[96];
    int64_t gpu;   /* the `gpu` label */
    int64_t minor; /* the N of /dev/nvidiaN */
    int64_t instance, compute_instance;
    int64_t share;
};

/* False if the text has no known form. */
bool device_id_parse(const char *text, struct device_id *out);

/* The length of the whole "GPU-<uuid>" or "MIG-<uuid>" that the text starts with, or 0. */
size_t device_id_uuid_length(const char *text);

/* Whether a parsed id names the device. That of a GPU does not name the GPU's instances. */
bool device_id_names(const struct device_id *id, const struct device_id *device);
