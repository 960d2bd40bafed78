/* Asking NVML for the power samples that the driver takes by itself. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/nvml.h"

/* Gives none if the driver has none, or fails. */
void power_samples_read(struct nvml_device *device, struct power_samples *out);
