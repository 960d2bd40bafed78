#include "tools/report/signals.h"

#include <math.h>

/* Far above a link's chatter, and below a copy from pageable memory over PCIe 3. */
#define COPY_BYTES_PER_S 2e9
/* Memory traffic with no kernel to cause it is a copy inside the GPU. */
#define COPY_DRAM 0.1
#define NO_KERNEL 0.02

static const struct {
    const char *name; /* also the role of a metric that is the whole signal */
    const char *unit;
    const char *halves[2];
} rows[SIGNAL_COUNT] = {
    [SIGNAL_GRAPHICS] = {"graphics", UNIT_RATIO, {0}},
    [SIGNAL_SM] = {"sm", UNIT_RATIO, {0}},
    [SIGNAL_TENSOR] = {"tensor", UNIT_RATIO, {0}},
    [SIGNAL_DRAM] = {"dram", UNIT_RATIO, {"dram_read", "dram_write"}},
    [SIGNAL_FP64] = {"fp64", UNIT_RATIO, {0}},
    [SIGNAL_FP32] = {"fp32", UNIT_RATIO, {0}},
    [SIGNAL_FP16] = {"fp16", UNIT_RATIO, {0}},
    [SIGNAL_PCIE] = {"pcie", UNIT_BYTES_PER_S, {"pcie_tx", "pcie_rx"}},
    [SIGNAL_NVLINK] = {"nvlink", UNIT_BYTES_PER_S, {"nvlink_tx", "nvlink_rx"}},
    [SIGNAL_COPYING] = {"copying", UNIT_RATIO, {0}},
};

void signals_init(struct signals *signals, const struct capture_header *header)
{
    *signals = (struct signals){0};
    for (enum signal signal = 0; signal < SIGNAL_COPYING; signal++) {
        int *parts = signals->parts[signal];
        parts[0] = capture_find_role(header, rows[signal].name);
        parts[1] = -1;
        if (parts[0] < 0 && rows[signal].halves[0] != NULL) {
            parts[1] = capture_find_role(header, rows[signal].halves[1]);
            parts[0] = parts[1] < 0 ? -1 : capture_find_role(header, rows[signal].halves[0]);
        }
    }
}

static double copying(const double now[SIGNAL_COUNT])
{
    if (isnan(now[SIGNAL_GRAPHICS]) || isnan(now[SIGNAL_PCIE]))
        return NAN;

    bool moving = now[SIGNAL_PCIE] >= COPY_BYTES_PER_S || now[SIGNAL_NVLINK] >= COPY_BYTES_PER_S ||
                  (now[SIGNAL_GRAPHICS] < NO_KERNEL && now[SIGNAL_DRAM] >= COPY_DRAM);
    return moving ? fmax(1 - now[SIGNAL_GRAPHICS], 0) : 0;
}

void signals_add(struct signals *signals, const struct capture_entry *sample)
{
    double now[SIGNAL_COUNT];

    for (enum signal signal = 0; signal < SIGNAL_COPYING; signal++) {
        const int *parts = signals->parts[signal];
        now[signal] = parts[0] < 0 ? NAN : sample->values[parts[0]];
        now[signal] += parts[1] < 0 ? 0 : sample->values[parts[1]];
    }
    now[SIGNAL_COPYING] = copying(now);
    for (enum signal signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!isnan(now[signal])) {
            signals->sum[signal] += now[signal] * (double)entry_ns(sample);
            signals->measured_ns[signal] += (double)entry_ns(sample);
        }
    }
}

double signals_mean(const struct signals *signals, enum signal signal)
{
    if (signals->measured_ns[signal] == 0)
        return NAN;
    return signals->sum[signal] / signals->measured_ns[signal];
}

const char *signal_name(enum signal signal)
{
    return rows[signal].name;
}

const char *signal_unit(enum signal signal)
{
    return rows[signal].unit;
}
