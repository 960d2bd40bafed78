/* The GPUs of a profile: which are in use, by whom, and the best samples that each can give. */
#pragma once

#include "tools/profile/stream.h"
#include "tools/record/setup.h"

struct profiled_gpus;

/*
 * Starts the driver's libraries. A failure there only makes the profile poorer. NULL if the flags
 * cannot be right on this machine.
 */
struct profiled_gpus *gpus_open(const struct recording *recording, bool is_exact,
                                struct reason *why);

/* Once the capture is there: samples the GPUs that the command is known to use. */
void gpus_begin(struct profiled_gpus *gpus);

/* For a stream_host, with the GPUs as its context. */
const struct traced_gpu *gpus_use(void *context, const char *uuid);
void gpus_free_counters(void *context);

/*
 * Finds who else is on the GPUs, and the GPUs that the command uses untraced. The command's
 * processes descend from this one's parent.
 */
void gpus_look_at_processes(struct profiled_gpus *gpus, bool command_has_cuda);

size_t gpus_in_use(const struct profiled_gpus *gpus);

/* Stores the last samples, gives the counters back, and frees the GPUs. */
void gpus_close(struct profiled_gpus *gpus);
