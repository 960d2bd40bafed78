/* Sampling one GPU into a capture, and rebuilding the session whenever it dies. */
#pragma once

#include "sources/nvidia/abi/nvml.h"
#include "sources/nvidia/sampler/backoff.h"
#include "tools/record/evaluator.h"
#include "tools/record/stepper.h"

/* What all the GPUs of a recording share. */
struct recording_target {
    struct capture_writer *writer;
    int64_t origin_ns, started_ns; /* the capture's time 0: monotonic, and since 1970 */
};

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
    struct stepper stepper;                 /* it ends by itself once the recording is over */
    int64_t origin_ns, begun_ns, halted_ns; /* monotonic, as are the other times */
    double last_utilisation;
    int64_t decoded_ns, retry_ns;
    struct backoff backoff;
    int64_t room_ns, room_needed_ns; /* of an image, and when more than usual was last needed */
};

/* Takes the counters. Either recorder_cancel or recorder_begin must follow a success. */
enum status recorder_open(struct recorder *recorder, struct reason *why);
void recorder_cancel(struct recorder *recorder);

/*
 * Adds the GPU to the capture, and returns once a thread samples it. recorder_finish must follow.
 * On failure the counters are free, and the capture is unchanged.
 */
enum status recorder_begin(struct recorder *recorder, const struct recording_target *target,
                           const struct capture_header *header, struct reason *why);

/* Stops sampling, which is quick. It is for several GPUs that are to end together. */
void recorder_halt(struct recorder *recorder);

/* Stores the last samples and frees the counters. Fails if the capture could not be written. */
enum status recorder_finish(struct recorder *recorder, struct reason *why);
