/* Recording GPM's means, for a GPU whose counters cannot be sampled. */
#pragma once

#include "tools/record/recorder.h"

struct gpm_recorder;

/* Adds the GPU to the capture, and records it in a thread. NULL, with nothing added, on failure. */
struct gpm_recorder *gpm_recorder_start(struct nvml_device *device,
                                        const struct recording_target *target,
                                        struct capture_header *header, struct reason *why);
void gpm_recorder_stop(struct gpm_recorder *recorder); /* frees it; accepts NULL */
