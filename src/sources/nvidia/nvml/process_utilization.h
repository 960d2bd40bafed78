/* How much of a GPU's time each of its processes takes. */
#pragma once

#include "model/fields/processes.h"
#include "sources/nvidia/abi/nvml.h"

/* Sets every listed process's `utilization`. */
void process_utilization_read(struct nvml_device *device, struct process_list *list);
