#include "tools/report/verdict.h"

#include <math.h>

#define IDLE_BELOW 0.02
#define BUSY_FROM 0.7
#define FEW_SMS_BELOW 0.5
#define WELL_COVERED_FROM 0.95

/* A unit limits the kernels from this share of its peak. */
static const struct bottleneck {
    enum signal signal;
    double from;
    const char *kind, *bound_by, *unit;
} limits[] = {
    {SIGNAL_TENSOR, 0.5, "tensor", "tensor work", "the tensor pipes"},
    {SIGNAL_DRAM, 0.6, "memory", "memory", "the GPU's memory"},
    {SIGNAL_FP64, 0.6, "arithmetic", "arithmetic", "the FP64 pipes"},
    {SIGNAL_FP32, 0.6, "arithmetic", "arithmetic", "the FP32 pipes"},
    {SIGNAL_FP16, 0.6, "arithmetic", "arithmetic", "the FP16 pipes"},
};

/* A signal that was not measured is NaN, of which no comparison holds. */
struct inquiry {
    const struct signals *signals;
    struct report_verdict *verdict;
};

static double cite(const struct inquiry *inquiry, enum signal signal)
{
    double mean = signals_mean(inquiry->signals, signal);

    inquiry->verdict->rests_on[signal] = !isnan(mean);
    return mean;
}

static const struct bottleneck *tightest_limit(const struct signals *signals, double busy)
{
    const struct bottleneck *tightest = NULL;
    double copying = fmax(signals_mean(signals, SIGNAL_COPYING), 0);

    for (const struct bottleneck *limit = limits; limit < limits + ARRAY_LEN(limits); limit++) {
        double mean = signals_mean(signals, limit->signal);
        /* Copies use the memory too, at its peak for all we know. */
        double not_kernels = limit->signal == SIGNAL_DRAM ? copying : 0;
        if (mean - not_kernels >= limit->from * busy &&
            (tightest == NULL || mean > signals_mean(signals, tightest->signal)))
            tightest = limit;
    }
    return tightest;
}

/* Says what limits the kernels, which ran for the share `busy` of the time; or gives NULL. */
static const char *judge_kernels(const struct inquiry *inquiry, double busy, const char *opening)
{
    const struct bottleneck *limit = tightest_limit(inquiry->signals, busy);
    struct buffer *text = &inquiry->verdict->text;
    bool knows_busy = inquiry->verdict->rests_on[SIGNAL_GRAPHICS];

    if (limit != NULL) {
        buffer_printf(text, "%s bound by %s: %s ran at %.0f%% of the peak%s.", opening,
                      limit->bound_by, limit->unit,
                      100 * fmin(cite(inquiry, limit->signal) / busy, 1),
                      knows_busy ? " while a kernel was running" : "");
        return limit->kind;
    }
    if (knows_busy && signals_mean(inquiry->signals, SIGNAL_SM) < FEW_SMS_BELOW * busy) {
        buffer_printf(text,
                      "%s given too little parallel work: %.1f%% of its SMs were active while a "
                      "kernel was running.",
                      opening, 100 * cite(inquiry, SIGNAL_SM) / busy);
        return "parallelism";
    }
    return NULL;
}

static const char *judge_nothing_found(const struct inquiry *inquiry)
{
    static const enum signal needed[] = {SIGNAL_GRAPHICS, SIGNAL_SM, SIGNAL_TENSOR, SIGNAL_DRAM};
    struct buffer *text = &inquiry->verdict->text;

    for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
        if (isnan(cite(inquiry, needed[i])))
            buffer_printf(text, "%s%s",
                          text->length == 0 ? "These counters cannot tell: the capture lacks "
                                            : ", ",
                          signal_name(needed[i]));
    }
    if (text->length > 0) {
        buffer_add(text, ". Record with the default metrics.");
        return "unknown";
    }
    buffer_add(text, "No limit stands out: the SMs were busy, but neither the tensor pipes nor the "
                     "memory came near their peak.");
    if (isnan(cite(inquiry, SIGNAL_FP32)))
        buffer_add(text, " Record with --metrics pipes to see the other arithmetic.");
    return "none";
}

/* For a GPU that ran no kernel much of the time. */
static const char *judge_pauses(const struct inquiry *inquiry, double busy)
{
    struct buffer *text = &inquiry->verdict->text;
    double copying = cite(inquiry, SIGNAL_COPYING), waiting = fmax(1 - busy - copying, 0);

    if (isnan(copying)) {
        buffer_printf(text,
                      "These counters cannot tell: no kernel ran for %.0f%% of the time, but "
                      "without pcie_tx and pcie_rx a copy looks the same as a wait.",
                      100 * (1 - busy));
        return "unknown";
    }
    cite(inquiry, SIGNAL_PCIE);
    cite(inquiry, SIGNAL_NVLINK);
    if (busy + copying < IDLE_BELOW) {
        buffer_printf(text, "The GPU was idle: it ran a kernel or a copy for %.1f%% of the time.",
                      100 * (busy + copying));
        return "idle";
    }
    if (copying >= waiting) {
        cite(inquiry, SIGNAL_DRAM);
        buffer_printf(text,
                      "The GPU was bound by copies: for %.0f%% of the time data moved and no "
                      "kernel ran.",
                      100 * copying);
        return "copies";
    }
    buffer_printf(text,
                  "The GPU was waiting on the host much of the time: for %.0f%% of it, it had "
                  "neither a kernel nor a copy to run.",
                  100 * waiting);
    return "host";
}

static const char *judge(const struct inquiry *inquiry)
{
    double busy = cite(inquiry, SIGNAL_GRAPHICS);
    const char *kind;

    if (busy < BUSY_FROM) {
        kind = judge_pauses(inquiry, busy);
        if (busy >= IDLE_BELOW)
            judge_kernels(inquiry, busy, " Otherwise it was");
        return kind;
    }
    kind = judge_kernels(inquiry, isnan(busy) ? 1 : busy, "The GPU was");
    return kind != NULL ? kind : judge_nothing_found(inquiry);
}

void verdict_reach(const struct signals *signals, double coverage, struct report_verdict *out)
{
    *out = (struct report_verdict){.kind = "unknown"};
    if (coverage == 0) {
        buffer_add(&out->text, "The capture has no samples.");
        return;
    }
    out->kind = judge(&(struct inquiry){signals, out});
    if (coverage < WELL_COVERED_FROM)
        buffer_printf(&out->text, " This holds only for the %.0f%% of the time that has samples.",
                      100 * coverage);
}
