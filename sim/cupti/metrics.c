#include "cupti/metrics.h"

#include <math.h>
#include <string.h>

#define DRAM_READ_SHARE 0.625
#define WARP_COUNTER_LIMIT 0x1p32
#define PERCENT_OF_PEAK ".avg.pct_of_peak_sustained_elapsed"

const char *const chip_names[CHIP_COUNT] = {"TU104", "GA100", "AD103", "GH100"};

unsigned chip_from_name(const char *name)
{
    for (unsigned i = 0; i < CHIP_COUNT; i++)
        if (strcmp(chip_names[i], name) == 0)
            return 1U << i;
    return 0;
}

const struct metric *metric_find(unsigned chip, const char *name, const char **suffix)
{
    for (size_t i = 0; i < metric_count; i++) {
        size_t length = strlen(metrics[i].name);
        if (!(metrics[i].chips & chip) || strncmp(name, metrics[i].name, length) != 0 ||
            (name[length] != '.' && name[length] != '\0'))
            continue;
        *suffix = name + length;
        return &metrics[i];
    }
    return NULL;
}

const char **metric_suffixes(enum cupti_metric_type type)
{
    static const char *suffixes[][7] = {
        [CUPTI_COUNTER] = {".avg", ".avg.per_cycle_elapsed", PERCENT_OF_PEAK, ".max", ".sum",
                           ".sum.per_second"},
        [CUPTI_RATIO] = {".pct", ".ratio"},
        [CUPTI_THROUGHPUT] = {PERCENT_OF_PEAK},
    };

    return suffixes[type];
}

const struct metric *metric_parse(unsigned chip, const char *name, const char **suffix)
{
    const struct metric *metric = name ? metric_find(chip, name, suffix) : NULL;

    if (metric == NULL)
        return NULL;
    for (const char **known = metric_suffixes(metric->type); *known != NULL; known++)
        if (strcmp(*known, *suffix) == 0)
            return metric;
    return NULL;
}

bool metric_is_of_sm(const struct metric *metric)
{
    return strstr(metric->name, "sm__") || strstr(metric->name, "smsp__") ||
           strstr(metric->name, "tpc__");
}

static double share_of_peak(const struct metric *metric, const struct quantities *mean,
                            double peak_count, double seconds)
{
    double level = mean->of[metric->quantity];

    switch (metric->formula) {
    case WARPS:
        return fmin(level, WARP_COUNTER_LIMIT / peak_count);
    case FMA:
        return fmin(1, level + mean->of[Q_FP16]);
    case DRAM_READ:
        return level * DRAM_READ_SHARE;
    case DRAM_WRITE:
        return level * (1 - DRAM_READ_SHARE);
    case BYTES:
        return level * seconds / peak_count;
    case EVERY_CYCLE:
        return 1;
    default:
        return level;
    }
}

double metric_value(const struct metric *metric, const char *suffix, const struct profile *profile,
                    const struct quantities *mean, double seconds)
{
    bool of_sm = metric_is_of_sm(metric);
    double cycles = seconds * (of_sm ? profile->sm_mhz * 1e6 : SYS_CLOCK_HZ);
    double peak = metric->formula == WARPS ? profile->warps_per_sm : metric->peak_per_cycle;
    double share = share_of_peak(metric, mean, peak * cycles, seconds);
    double sum = share * peak * cycles * (of_sm ? profile->sm_count : 1);

    if (metric->formula == DURATION)
        return round(seconds * 1e9);
    if (strcmp(suffix, PERCENT_OF_PEAK) == 0 || strcmp(suffix, ".pct") == 0)
        return 100 * share;
    if (strcmp(suffix, ".ratio") == 0)
        return share;
    if (strcmp(suffix, ".avg.per_cycle_elapsed") == 0)
        return share * peak;
    if (strcmp(suffix, ".sum") == 0)
        return sum;
    if (strcmp(suffix, ".sum.per_second") == 0)
        return sum / seconds;
    return share * peak * cycles;
}
