/* Asking NVML which processes use a GPU. */
#pragma once

#include "model/fields/processes.h"
#include "sources/nvidia/abi/nvml.h"

/* Compute and graphics processes together, each once. Sets *why in any case. */
void process_list_read(struct nvml_device *device, bool mig_on, struct process_list *out,
                       struct reason *why);

/*
 * The same at a small part of the cost: no utilisation, and the name and the owner of a process are
 * kept from the earlier list in *list. False, with the list empty, if the driver does not say.
 */
bool process_list_renew(struct nvml_device *device, bool mig_on, struct process_list *list);
