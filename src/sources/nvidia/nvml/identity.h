/* Finding a GPU and telling who it is. Only its UUID is needed, and only that lasts. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/nvml.h"

/*
 * The handle of a GPU, wherever it is now, and its identity in *out. If it is gone and another
 * card has its address, that card's.
 */
struct nvml_device *identity_find(const struct identity *gpu, struct identity *out,
                                  struct reason *why);

/* Asks for the name, address and architecture that are still unknown. True if none is left. */
bool identity_complete(struct nvml_device *device, struct identity *gpu);
