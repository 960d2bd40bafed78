/* MIG instances, found through their MIG devices, which takes no privilege. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/nvml.h"

struct mig_devices {
    bool mig_on;
    unsigned capacity, count;
    struct nvml_device *handles[MAX_INSTANCES]; /* one for each compute instance that we may see */
};

/* Returns NVML's result. */
int mig_list_devices(struct nvml_device *gpu, struct mig_devices *out);

/* Returns NVML's result. The layout stays unknown after a failure. `known` saves calls. */
int mig_read_layout(struct nvml_device *gpu, const struct compute_instances *known,
                    struct layout *out);

/* A MIG device of the instance, or NULL. */
struct nvml_device *mig_find_device(struct nvml_device *gpu, const struct instance *instance,
                                    struct reason *why);

/*
 * Call after measuring: a handle dies with its instance, and may be reused for another. If so, it
 * sets *why. A successor under the same id must not inherit a window.
 */
bool mig_is_gone(struct nvml_device *device, const struct instance *instance, struct reason *why);
