#include "tools/record/budget.h"

#include "sources/nvidia/sampler/recipes.h"

#include <math.h>

/* Measured on an H200 with nine counters, and rounded up. Decoding takes 39 us a sample. */
#define BUFFER_BYTES_PER_SAMPLE 11000.0
#define IMAGE_BYTES_PER_SAMPLE 19500.0
#define MEASURED_COUNTERS 9.0

/* Above this rate CUPTI cannot both decode and clear in time, so images are cleared by copying. */
#define FASTEST_PLAIN_HZ 15000
#define FAST_ROOM_NS (400 * MS) /* there is little time left to catch up in */

#define LIVE_BUFFER_NS (2 * SECOND)
#define BURST_BUFFER_SLACK_NS (200 * MS) /* starting and stopping take time */
#define BURST_IMAGE_SLACK_NS (50 * MS)
#define SMALLEST_BUFFER_BYTES (64 * MIB)

/* Bytes for each nanosecond of the recording. */
struct appetite {
    double buffer, image;
};

static size_t buffer_for(double bytes)
{
    return (size_t)ceil(fmax(bytes, SMALLEST_BUFFER_BYTES) / MIB) * MIB;
}

static enum status check_memory(double needed, size_t available, struct reason *why)
{
    if (needed <= (double)available)
        return STATUS_OK;
    return reason_set(why, STATUS_ERROR,
                      "this recording needs %.0f MiB of memory, and %zu MiB are available: lower "
                      "--rate, --duration or --buffer",
                      needed / MIB, available / MIB);
}

static enum status size_burst(const struct demand *demand, struct appetite appetite,
                              size_t available, struct budget *out, struct reason *why)
{
    size_t limit = demand->buffer_bytes ? demand->buffer_bytes : LARGEST_BUFFER_MIB * MIB;
    double longest_ns = (double)limit / appetite.buffer - BURST_BUFFER_SLACK_NS;

    if ((double)demand->duration_ns > longest_ns)
        return reason_set(why, STATUS_ERROR,
                          "above %d Hz all the samples wait in the buffer, and %zu MiB hold %.1f s "
                          "at this rate: give a --duration within that, or a lower --rate",
                          FASTEST_LIVE_HZ, limit / MIB, fmax(0, floor(longest_ns / 1e8) / 10));
    if (demand->buffer_bytes == 0)
        out->session.buffer_bytes =
            buffer_for(appetite.buffer * (double)(demand->duration_ns + BURST_BUFFER_SLACK_NS));
    out->session.image_count = 1;
    out->session.room_ns = out->most_room_ns = demand->duration_ns + BURST_IMAGE_SLACK_NS;
    return check_memory((double)out->session.buffer_bytes +
                            appetite.image * (double)out->most_room_ns,
                        available, why);
}

static enum status size_live(const struct demand *demand, struct appetite appetite,
                             size_t available, struct budget *out, struct reason *why)
{
    if (demand->buffer_bytes == 0)
        out->session.buffer_bytes =
            buffer_for(fmin(appetite.buffer * LIVE_BUFFER_NS, LARGEST_BUFFER_MIB * MIB));
    out->session.image_count = SESSION_MAX_IMAGES;
    out->session.keeps_blank = demand->rate_hz > FASTEST_PLAIN_HZ;
    out->session.room_ns = out->session.keeps_blank ? FAST_ROOM_NS : USUAL_ROOM_NS;

    double usual_ns = (double)out->session.room_ns;
    double blank = out->session.keeps_blank ? appetite.image * usual_ns : 0;
    double buffer = (double)out->session.buffer_bytes, images = SESSION_MAX_IMAGES * appetite.image;
    /* After a delay an image may have to take all that the buffer holds. */
    double room_ns =
        fmin(1.25 * buffer / appetite.buffer, ((double)available - buffer - blank) / images);
    out->most_room_ns = (int64_t)fmax(room_ns, usual_ns);
    return check_memory(buffer + blank + images * usual_ns, available, why);
}

enum status budget_make(const struct demand *demand, const struct chip *chip,
                        size_t available_bytes, struct budget *out, struct reason *why)
{
    *out = (struct budget){.burst = demand->rate_hz > FASTEST_LIVE_HZ};
    out->session.period_ns = SECOND / demand->rate_hz;
    out->session.buffer_bytes = demand->buffer_bytes;
    /* Such a chip counts a power of two of cycles, rounded down, at about 1.5 GHz. */
    if (!family_has_time_trigger(family_of_chip(chip->name)))
        out->session.period_ns *= 2;
    sample_length_bounds(chip, &out->session, &out->shortest_ns, &out->longest_ns);

    double scale =
        fmax(1, (double)demand->counter_count / MEASURED_COUNTERS) / (double)out->shortest_ns;
    struct appetite appetite = {BUFFER_BYTES_PER_SAMPLE * scale, IMAGE_BYTES_PER_SAMPLE * scale};
    return (out->burst ? size_burst : size_live)(demand, appetite, available_bytes, out, why);
}
