/* What a worker runs for a lane. A source keeps no clock of its own: the engine says when. */
#pragma once

#include "model/messages.h"
#include "sources/nvidia/abi/nvml.h"

struct source_methods {
    /* The lane's state, or NULL with reply->why set. */
    void *(*open)(const struct request *request, struct reply *reply);
    /* `measurements` has one zeroed entry for each requested field, with its id filled in. */
    enum status (*collect)(void *state, const struct request *request,
                           struct measurement *measurements, struct reply *reply);
    void (*close)(void *state);
};

extern const struct source_methods nvml_source, gpm_source, pm_source, events_source;

/* The handle of the GPU with that UUID, whatever its index and address are now. */
struct nvml_device *nvml_find_device(const struct identity *gpu, struct reason *why);
