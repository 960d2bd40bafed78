/* The kubelet's list of which container holds which device. */
#pragma once

#include "base/buffer.h"

#include <jansson.h>

#define POD_RESOURCES_METHOD "/v1.PodResourcesLister/List"
#define DRA_DRIVER "gpu.nvidia.com"

enum {
    NAME_SIZE = 512 /* Kubernetes itself allows no name of more than 317 bytes */
};

struct resource_filter {
    const char *more_names; /* separated by commas; or NULL */
    bool dra;
};

/*
 * The GPU claims in a ListPodResourcesResponse: an array of objects with "pod", "namespace",
 * "container", and either "device" or "dra", in a fixed order. NULL on a mistake.
 */
json_t *pod_resources_parse(const struct buffer *reply, const struct resource_filter *filter,
                            struct buffer *error);
