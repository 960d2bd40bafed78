/* The kubelet's list of which container holds which device. */
#pragma once

#include "services/workloads/claims.h"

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
 * The GPU claims in a ListPodResourcesResponse, in a fixed order. Each has its container's names,
 * and either a device or DRA names. NULL on a mistake.
 */
struct claim_set *pod_resources_parse(const struct buffer *reply,
                                      const struct resource_filter *filter, struct buffer *error);
