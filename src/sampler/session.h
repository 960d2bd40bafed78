/* Sampling one set of counters on one GPU, in the only order of calls that CUPTI survives. */
#pragma once

#include "sampler/host.h"

/* Loads and initialises CUDA and CUPTI. Once per process, before anything below. */
enum status sampler_start(struct reason *why);

struct sampler_device {
    size_t ordinal;
    struct chip chip;
};

/* Fails with STATUS_BUSY while anyone, this process included, samples the GPU. */
enum status sampler_device_open(const char *uuid, struct sampler_device *out, struct reason *why);
void sampler_device_close(struct sampler_device *device);

struct session_settings {
    int64_t period_ns;       /* by the system clock, about this long */
    int64_t decode_every_ns; /* sizes the image: what does not fit in it is lost */
    size_t buffer_bytes;
    bool force_sysclk;
};

struct batch {
    size_t count;
    bool image_full; /* later samples were lost */
    bool overflow;   /* only with a failure; the session is dead for good */
};

struct sample {
    uint64_t start_ns, end_ns; /* the GPU's clock, which is near the time of day */
};

struct session;

/* NULL on failure. The names must outlive the session. */
struct session *session_start(const struct sampler_device *device, const char *const *metrics,
                              size_t count, const struct session_settings *settings,
                              struct reason *why);
void session_stop(struct session *session); /* accepts NULL */

/* Takes the samples since the last call. The first of a session, which is junk, is left out. */
enum status session_decode(struct session *session, struct batch *out, struct reason *why);

/* One sample of the last batch, with a value for each metric. */
enum status session_sample(struct session *session, size_t index, struct sample *out,
                           double *values, struct reason *why);

/* How long a healthy session may go without finishing a sample. */
int64_t session_longest_silence_ns(const struct session *session);
