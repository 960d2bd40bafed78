/* Sampling one GPU into a capture, and rebuilding the session whenever it dies. */
#pragma once

#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/sampler/backoff.h"
#include "tools/record/evaluator.h"

/* The caller zeroes it and sets the first group. */
struct recorder {
    struct nvml_device *gpu;
    struct sampler_device device;
    struct selection selection;
    struct budget budget;
    int64_t duration_ns; /* or NEVER */

    struct reason trouble; /* the session's last failure; pending if there was none */
    struct evaluator evaluator;
    struct pm_session *session;
    int64_t origin_ns; /* monotonic, as are the other times */
    int64_t decoded_ns, retry_ns;
    struct backoff backoff;
    int64_t room_ns, room_needed_ns; /* of an image, and when more than usual was last needed */
};

/* Takes the counters. Either recorder_cancel or recorder_begin must follow a success. */
enum status recorder_open(struct recorder *recorder, struct reason *why);
void recorder_cancel(struct recorder *recorder);

/* Returns once sampling runs; recorder_finish must follow. On failure the counters are free. */
enum status recorder_begin(struct recorder *recorder, struct capture_writer *writer,
                           struct reason *why);

/* Does what is due, and returns when to call again; or NEVER if the recording is over. */
int64_t recorder_step(struct recorder *recorder);

/* Stores the last samples and frees the counters. Fails if the capture could not be written. */
enum status recorder_finish(struct recorder *recorder, struct reason *why);
