#include "analysis/verdict/verdict.h"

#include "analysis/signals.h"
#include "base/buffer.h"

#define IDLE_BELOW 0.02
#define BUSY_FROM 0.7
#define LEADING_FROM (1.0 / 3) /* of the kernels' time */
#define WORTH_NAMING_FROM 0.15
#define WELL_COVERED_FROM 0.95

static const char *const bound_by[KERNEL_USES] = {
    [USE_TENSOR] = "bound by tensor work",    [USE_MEMORY] = "bound by memory",
    [USE_ARITHMETIC] = "bound by arithmetic", [USE_PARALLELISM] = "given too little parallel work",
    [USE_SHORT] = "bound by launches",        [USE_COMMUNICATION] = "bound by communication",
};

static const char *const units[SIGNAL_COUNT] = {
    [SIGNAL_TENSOR] = "the tensor pipes", [SIGNAL_DRAM] = "the GPU's memory",
    [SIGNAL_FP64] = "the FP64 pipes",     [SIGNAL_FP32] = "the FP32 pipes",
    [SIGNAL_FP16] = "the FP16 pipes",
};

struct inquiry {
    const struct run_analysis *analysis;
    const struct time_breakdown *time;
    bool *rests_on;
    struct buffer text;
};

static bool cite(struct inquiry *inquiry, enum signal signal)
{
    return inquiry->rests_on[signal] = !isnan(inquiry->time->means[signal]);
}

/* The limit with the most time, leaving out one. */
static enum time_use leading_limit(const struct time_breakdown *time, enum time_use except)
{
    enum time_use most = except == USE_TENSOR ? USE_MEMORY : USE_TENSOR;

    for (enum time_use use = 0; use < KERNEL_USES; use++) {
        if (bound_by[use] != NULL && use != except && time->shares[use] > time->shares[most])
            most = use;
    }
    return most;
}

static void describe_limit(struct inquiry *inquiry, enum time_use use)
{
    const struct time_breakdown *time = inquiry->time;
    double level = 100 * time->levels[use];

    if (use == USE_SHORT) {
        buffer_add(&inquiry->text, "kernels were too short to fill it");
    } else if (use == USE_COMMUNICATION) {
        buffer_add(&inquiry->text, "NCCL was exchanging data or waiting for another GPU");
    } else if (use == USE_PARALLELISM) {
        buffer_printf(&inquiry->text, "%.1f%% of its SMs were active", level);
    } else {
        buffer_printf(&inquiry->text, "%s ran at %.0f%% of the peak", units[time->limited_by[use]],
                      level);
    }
    if (!isnan(level))
        cite(inquiry, time->limited_by[use]);
}

/* Says what limits the kernels, or gives NULL. */
static const char *judge_kernels(struct inquiry *inquiry, const char *opening)
{
    const struct time_breakdown *time = inquiry->time;
    enum time_use first = leading_limit(time, USE_COUNT), second = leading_limit(time, first);

    if (time->shares[first] < LEADING_FROM * time->busy)
        return NULL;

    bool is_partly = time->shares[USE_NO_LIMIT] > time->shares[first];
    buffer_printf(&inquiry->text, "%s %s%s: for %.0f%% of the %s, ", opening,
                  is_partly ? "only partly " : "", bound_by[first],
                  100 * time->shares[first] / time->busy,
                  time->knows_busy ? "kernels' time" : "time");
    describe_limit(inquiry, first);
    if (time->shares[second] >= WORTH_NAMING_FROM * time->busy) {
        buffer_printf(&inquiry->text, ". For another %.0f%%, ",
                      100 * time->shares[second] / time->busy);
        describe_limit(inquiry, second);
    }
    if (is_partly)
        buffer_printf(&inquiry->text, ". For %.0f%%, no unit neared its peak",
                      100 * time->shares[USE_NO_LIMIT] / time->busy);
    buffer_add(&inquiry->text, ".");
    return use_name(first == USE_SHORT ? USE_LAUNCHES : first);
}

static const char *judge_nothing_found(struct inquiry *inquiry)
{
    static const enum signal needed[] = {SIGNAL_GRAPHICS, SIGNAL_SM, SIGNAL_TENSOR, SIGNAL_DRAM};
    struct buffer *text = &inquiry->text;

    if (inquiry->time->sampled == 0) {
        buffer_printf(text,
                      "Kernels ran for %.0f%% of the work's time. Without samples of the counters, "
                      "nothing tells what limited them.",
                      100 * inquiry->time->busy);
        return "unknown";
    }
    for (size_t i = 0; i < ARRAY_LEN(needed); i++) {
        if (!cite(inquiry, needed[i]))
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
                     "memory were near their peak for long.");
    if (!cite(inquiry, SIGNAL_FP32))
        buffer_add(text, " Record with --metrics pipes to see the other arithmetic.");
    return "none";
}

/* For a GPU that ran no kernel much of the time. */
static const char *judge_pauses(struct inquiry *inquiry)
{
    static const char *const sentences[USE_COUNT][2] = {
        [USE_COPIES] = {"bound by copies", "data moved and no kernel ran"},
        [USE_LAUNCHES] =
            {"bound by launches",
             "it had finished one short kernel and the host had not yet sent the next"},
        [USE_HOST] = {"waiting on the host", "it had neither a kernel nor a copy to run"},
        [USE_OTHERS] = {"busy with other processes", "it ran kernels that were not this program's"},
    };
    const double *shares = inquiry->time->shares;
    enum time_use most = USE_COPIES;

    if (!inquiry->time->knows_copies) {
        buffer_printf(&inquiry->text,
                      "These counters cannot tell: no kernel ran for %.0f%% of the time, but "
                      "without pcie_tx and pcie_rx a copy looks the same as a wait.",
                      100 * (1 - inquiry->time->busy));
        return "unknown";
    }
    cite(inquiry, SIGNAL_COPYING);
    cite(inquiry, SIGNAL_PCIE);
    cite(inquiry, SIGNAL_NVLINK);
    if (1 - shares[USE_HOST] < IDLE_BELOW && inquiry->analysis->steps.count == 0) {
        buffer_printf(&inquiry->text,
                      "The GPU was idle: it ran a kernel or a copy for %.1f%% of the time.",
                      100 * (inquiry->time->busy + shares[USE_COPIES]));
        return "idle";
    }
    for (enum time_use use = KERNEL_USES; use < USE_COUNT; use++)
        most = shares[use] > shares[most] ? use : most;
    if (most == USE_COPIES)
        cite(inquiry, SIGNAL_DRAM);
    buffer_printf(&inquiry->text, "The GPU was %s: for %.0f%% of the work's time %s.",
                  sentences[most][0], 100 * shares[most], sentences[most][1]);
    if (inquiry->time->busy >= IDLE_BELOW && most != USE_LAUNCHES)
        judge_kernels(inquiry, " Otherwise it was");
    return use_name(most);
}

static const char *judge(struct inquiry *inquiry)
{
    const char *kind;

    if (inquiry->time->sampled == 0 && !inquiry->analysis->traced) {
        buffer_add(&inquiry->text, "The capture has no samples.");
        return "unknown";
    }
    cite(inquiry, SIGNAL_GRAPHICS);
    if (inquiry->time->busy < BUSY_FROM)
        return judge_pauses(inquiry);
    kind = judge_kernels(inquiry, "The GPU was");
    return kind != NULL ? kind : judge_nothing_found(inquiry);
}

void verdict_reach(struct run_analysis *analysis)
{
    struct run_verdict *verdict = &analysis->verdict;
    struct inquiry inquiry = {analysis, &analysis->breakdown, verdict->rests_on, {0}};
    double sampled = analysis->breakdown.sampled;

    verdict->kind = judge(&inquiry);
    if (sampled > 0 && sampled < WELL_COVERED_FROM)
        buffer_printf(&inquiry.text, " %s only for the %.0f%% of the time that has samples.",
                      analysis->traced ? "The counters speak" : "This holds", 100 * sampled);
    verdict->text = arena_text(&analysis->arena, inquiry.text.data);
    buffer_free(&inquiry.text);
}
