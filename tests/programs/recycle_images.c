/* Samples a GPU into one image that is cleared by copying, and prints every sample's times. */
#include "base/clock.h"
#include "sources/nvidia/sampler/recipes.h"
#include "sources/nvidia/sampler/session.h"

#include <inttypes.h>
#include <stdio.h>

static bool print_batch(struct pm_session *session, struct reason *why)
{
    struct batch batch;
    struct sample sample;
    double cycles;

    if (session_decode(session, 0, &batch, why) != STATUS_OK)
        return false;
    for (size_t i = 0; i < batch.count; i++) {
        if (session_sample(session, &batch, i, &sample, &cycles, why) != STATUS_OK)
            return false;
        printf("%" PRIu64 " %" PRIu64 "\n", sample.start_ns, sample.end_ns);
    }
    session_recycle_image(session, 0);
    return true;
}

int main(int count, char **arguments)
{
    static const char *const metrics[] = {CYCLES_METRIC};
    const struct session_settings settings = {.period_ns = 50 * MS,
                                              .buffer_bytes = 8 * MIB,
                                              .image_count = 1,
                                              .room_ns = 60 * SECOND,
                                              .keeps_blank = true};
    struct sampler_device device = {0};
    struct pm_session *session = NULL;
    struct reason why = {.text = "Usage: recycle_images UUID"};
    bool ok = count == 2 && sampler_start(&why) == STATUS_OK &&
              sampler_device_open(arguments[1], &device, &why) == STATUS_OK &&
              (session = session_open(&device, metrics, 1, &settings, &why)) != NULL &&
              session_begin(session, &why) == STATUS_OK;

    for (int round = 0; ok && round < 3; round++) {
        clock_sleep_ns(2 * settings.period_ns);
        ok = print_batch(session, &why);
    }
    session_stop(session);
    sampler_device_close(&device);
    if (!ok)
        fprintf(stderr, "%s\n", why.text);
    return !ok;
}
