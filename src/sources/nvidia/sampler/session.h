/* Sampling one set of counters on one GPU, in the only order of calls that CUPTI survives. */
#pragma once

#include "sources/nvidia/sampler/host.h"
#include "sources/nvidia/sampler/sample_checks.h"

/* Loads and initialises CUDA and CUPTI. Once per process, before anything below. */
enum status sampler_start(struct reason *why);

struct sampler_device {
    size_t ordinal;
    struct chip chip;
};

/* Fails with STATUS_BUSY while anyone, this process included, samples the GPU. */
enum status sampler_device_open(const char *uuid, struct sampler_device *out, struct reason *why);
void sampler_device_close(struct sampler_device *device);

enum {
    SESSION_MAX_IMAGES = 2
};

/* Samples are decoded into an image, and what does not fit in it is lost. */
struct session_settings {
    int64_t period_ns; /* by the system clock, about this long */
    size_t buffer_bytes;
    size_t image_count;
    int64_t room_ns; /* the time whose samples an image holds, at first */
    bool force_sysclk;
    bool keeps_blank; /* for session_recycle_image; it costs the memory of one more image */
};

struct batch {
    size_t image, count;
    bool image_full; /* later samples were lost */
    bool drained;    /* CUPTI says that no record is left */
    bool overflow;   /* only with a failure; the session is dead for good */
};

struct pm_session;

/* Takes the counters, but does not sample yet. NULL on failure. The names must outlive it. */
struct pm_session *session_open(const struct sampler_device *device, const char *const *metrics,
                                size_t count, const struct session_settings *settings,
                                struct reason *why);
enum status session_begin(struct pm_session *session, struct reason *why);
void session_halt(struct pm_session *session); /* what has been sampled can still be decoded */
void session_stop(struct pm_session *session); /* frees it; accepts NULL */

/* Empties that image, and sets the room of images from now on. The cost grows with the room. */
enum status session_clear_image(struct pm_session *session, size_t index, int64_t room_ns,
                                struct reason *why);

/*
 * Empties that image by copying a blank one, which is several times as fast. It does nothing
 * without a blank of that size. The thread that reads the samples may call it.
 */
void session_recycle_image(struct pm_session *session, size_t index);

/*
 * Replaces what that image holds by the samples since the last call. The first of a session, which
 * is junk, is left out.
 */
enum status session_decode(struct pm_session *session, size_t index, struct batch *out,
                           struct reason *why);

/*
 * One sample, with a value for each metric. One other thread may call this while the session
 * decodes into another image.
 */
enum status session_sample(const struct pm_session *session, const struct batch *batch,
                           size_t index, struct sample *out, double *values, struct reason *why);

/* The shortest and longest that a sample can be with these settings. */
void sample_length_bounds(const struct chip *chip, const struct session_settings *settings,
                          int64_t *shortest_ns, int64_t *longest_ns);
