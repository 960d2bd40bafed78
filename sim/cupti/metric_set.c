#include "cupti/metric_set.h"

#include <string.h>

#define FLOOD_BYTES_PER_S 130e6

enum {
    SLOTS_PER_BANK = 4
};

/* The slots that a set's SM counters take. Only GH100 has the second bank. */
struct banks {
    unsigned first, second;
    bool gh100_dmma;
};

bool set_from_image(const uint8_t *image, size_t size, struct metric_set *out)
{
    if (image == NULL || size < sizeof(*out))
        return false;
    memcpy(out, image, sizeof(*out));
    return out->magic == METRIC_SET_MAGIC;
}

static unsigned slots_of(const char *name)
{
    if (strstr(name, "sm__inst_executed_pipe_fma_realtime"))
        return 2;
    return strstr(name, "_realtime") || strstr(name, "sm__cycles_active") ? 1 : SLOTS_PER_BANK;
}

static struct banks fill_banks(const struct metric_set *set)
{
    struct banks banks = {0};

    for (size_t i = 0; i < metric_count; i++) {
        const char *name = metrics[i].name;
        if (!set->has[i] || !metric_is_of_sm(&metrics[i]) || metrics[i].formula == EVERY_CYCLE)
            continue;
        if (set->chip == GH100 && metrics[i].quantity == Q_DMMA)
            banks.gh100_dmma = true;
        else if (set->chip == GH100 && strstr(name, "_pipe_") && !strstr(name, "fma_type_fp16"))
            banks.second += slots_of(name);
        else
            banks.first += slots_of(name);
    }
    return banks;
}

size_t set_passes(const struct metric_set *set)
{
    struct banks banks = fill_banks(set);

    for (size_t i = 0; i < metric_count; i++)
        if (set->has[i] && (metrics[i].two_passes_on & set->chip))
            return 2;
    return banks.gh100_dmma && banks.first > 0 ? 2 : 1;
}

bool set_can_be_sampled(const struct metric_set *set)
{
    /* One pass on paper, yet the hardware refuses it. */
    for (size_t i = 0; i < metric_count; i++)
        if (set->has[i] && strcmp(metrics[i].name, "sm__pipe_fma_cycles_active") == 0)
            return false;
    return set_passes(set) == 1;
}

double set_flood_bytes_per_s(const struct metric_set *set, const struct gpu *gpu)
{
    struct banks banks = fill_banks(set);
    bool overfull = banks.first > SLOTS_PER_BANK || banks.second > SLOTS_PER_BANK;

    return (overfull ? FLOOD_BYTES_PER_S : 0) +
           gpu->flood_bytes_per_s * (banks.first + banks.second + banks.gh100_dmma);
}
