/* The fields that tell how a GPU stands to the others. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/nvml.h"

/* For a field of which field_is_of_peers holds. `peers` is as in struct request. */
void peers_read(struct nvml_device *device, const int16_t *peers, int64_t give_up_ns,
                struct measurement *out);
