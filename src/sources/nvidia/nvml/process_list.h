/* Asking NVML which processes use a GPU. */
#pragma once

#include "model/fields/processes.h"
#include "sources/nvidia/abi/nvml.h"

/* Compute and graphics processes together, each once. Sets *why in any case. */
void process_list_read(struct nvml_device *device, bool mig_on, struct process_list *out,
                       struct reason *why);
