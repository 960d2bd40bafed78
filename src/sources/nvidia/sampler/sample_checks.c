#include "sources/nvidia/sampler/sample_checks.h"

const char *sample_freeze(const struct sample *sample, double cycles, int64_t end_ns,
                          int64_t last_end_ns)
{
    if (sample->end_ns <= sample->start_ns || end_ns <= last_end_ns)
        return "the samples' time stamps stand still";
    return cycles > 0 ? NULL : "the count of elapsed cycles stands still";
}

struct silence silence_begin(int64_t longest_sample_ns, int64_t arrival_ns, int64_t now_ns)
{
    /* The junk sample and the one in progress are not handed out. */
    return (struct silence){.longest_ns = 2 * longest_sample_ns + arrival_ns, .decoded_ns = now_ns};
}

bool silence_note_batch(struct silence *silence, int64_t covered_ns, bool image_full,
                        int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - silence->decoded_ns;

    silence->decoded_ns = now_ns;
    /* The clocks drift apart slowly, so old lag fades while samples keep coming. */
    silence->unsampled_ns += elapsed_ns - covered_ns - (covered_ns > 0 ? elapsed_ns / 100 : 0);
    if (silence->unsampled_ns < 0 || image_full)
        silence->unsampled_ns = 0;
    return silence->unsampled_ns > silence->longest_ns;
}
