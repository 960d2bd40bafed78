/* Sampling one set of counters on one GPU, in the only order of calls that CUPTI survives. */
#pragma once

#include "sources/nvidia/sampler/host.h"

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
    bool drained;    /* CUPTI says that no record is left */
    bool overflow;   /* only with a failure; the session is dead for good */
};

struct sample {
    uint64_t start_ns, end_ns; /* the GPU's clock, which is near the time of day */
};

struct pm_session;

/* NULL on failure. The names must outlive the session. */
struct pm_session *session_start(const struct sampler_device *device, const char *const *metrics,
                                 size_t count, const struct session_settings *settings,
                                 struct reason *why);
void session_stop(struct pm_session *session); /* accepts NULL */

/* Takes the samples since the last call. The first of a session, which is junk, is left out. */
enum status session_decode(struct pm_session *session, struct batch *out, struct reason *why);

/* One sample of the last batch, with a value for each metric. */
enum status session_sample(struct pm_session *session, size_t index, struct sample *out,
                           double *values, struct reason *why);

/* How long a healthy session may go without finishing a sample. */
int64_t session_longest_silence_ns(const struct pm_session *session);

/* The same in single steps, for a caller that keeps images of its own. */

/* Where samples are decoded to. It starts zeroed, and serves one session. */
struct image {
    uint8_t *bytes;
    size_t size;
    bool used;
    size_t skipped; /* samples at its start that are not handed out */
};

/* Takes the counters, but does not start sampling. */
struct pm_session *session_open(const struct sampler_device *device, const char *const *metrics,
                                size_t count, const struct session_settings *settings,
                                struct reason *why);
enum status session_begin(struct pm_session *session, struct reason *why);
void session_halt(struct pm_session *session); /* what has been sampled can still be decoded */

/* Makes the image empty, with room for that long a time. The cost grows with the room. */
enum status session_prepare_image(struct pm_session *session, struct image *image, int64_t room_ns,
                                  struct reason *why);
enum status session_decode_into(struct pm_session *session, struct image *image, struct batch *out,
                                struct reason *why);

/* One other thread may call this while the session decodes into another image. */
enum status session_sample_of(const struct pm_session *session, const struct image *image,
                              size_t index, struct sample *out, double *values, struct reason *why);
void image_free(struct image *image);

/* The shortest and longest that a sample can be with these settings. */
void sample_length_bounds(const struct chip *chip, const struct session_settings *settings,
                          int64_t *shortest_ns, int64_t *longest_ns);
