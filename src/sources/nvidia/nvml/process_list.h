/* Asking NVML which processes use a GPU. */
#pragma once

#include "model/fields/processes.h"
#include "sources/nvidia/abi/nvml.h"

/* Compute and graphics processes together, each once. Sets *why in any case. */
void process_list_read(struct nvml_device *device, bool mig_on, struct process_list *out,
                       struct reason *why);

struct kept_processes {
    struct process_list list;
    int64_t used_mib, holds_until_ns; /* it holds until then, while so much memory is in use */
};

/*
 * The same at a small part of the cost: no utilisation, the name and the owner of a process are
 * kept, and the driver is seldom asked while the memory in use stands still. That is -1 if it is
 * unknown. False, with the list empty, if the driver does not say.
 */
bool process_list_renew(struct nvml_device *device, bool mig_on, int64_t used_mib, int64_t now_ns,
                        struct kept_processes *kept);
