#include "sources/nvidia/sampler/evaluation.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PERCENT_OF_PEAK ".avg.pct_of_peak_sustained_elapsed"
#define ROUNDING 1e-9

enum unit {
    UNIT_SM,
    UNIT_DRAM,
    UNIT_COUNT
};

static const char *const clocks[UNIT_COUNT] = {"sm__cycles_elapsed.sum",
                                               "dram__cycles_elapsed.sum"};

struct shortcut {
    struct buffer sum; /* the name; empty if the metric has no shortcut */
    enum unit unit;
    double constant;
    unsigned confirmations;
    size_t metric_at, sum_at; /* in the last question; SIZE_MAX if not asked */
};

struct evaluation {
    const char *const *metrics;
    size_t count;
    evaluate_names *ask;
    uint64_t samples;
    const char **question;
    double *answer;
    size_t clock_at[UNIT_COUNT];
    struct shortcut shortcuts[];
};

static void find_shortcut(const char *metric, struct shortcut *out)
{
    const char *suffix = strchr(metric, '.');

    if (strcmp(metric, "dram__read_throughput" PERCENT_OF_PEAK) == 0) {
        out->unit = UNIT_DRAM;
        buffer_add(&out->sum, "dram__bytes_read.sum");
    } else if (strcmp(metric, "dram__write_throughput" PERCENT_OF_PEAK) == 0) {
        out->unit = UNIT_DRAM;
        buffer_add(&out->sum, "dram__bytes_write.sum");
    } else if (strncmp(metric, "sm__", 4) == 0 && suffix != NULL &&
               strcmp(suffix, PERCENT_OF_PEAK) == 0) {
        out->unit = UNIT_SM;
        buffer_printf(&out->sum, "%.*s.sum", (int)(suffix - metric), metric);
    }
}

struct evaluation *evaluation_new(const char *const *metrics, size_t count, evaluate_names *ask)
{
    struct evaluation *evaluation =
        xcalloc(1, sizeof(*evaluation) + count * sizeof(struct shortcut));

    evaluation->metrics = metrics;
    evaluation->count = count;
    evaluation->ask = ask;
    evaluation->question = xcalloc(2 * count + UNIT_COUNT, sizeof(char *));
    evaluation->answer = xcalloc(2 * count + UNIT_COUNT, sizeof(double));
    for (size_t i = 0; i < count; i++)
        find_shortcut(metrics[i], &evaluation->shortcuts[i]);
    return evaluation;
}

void evaluation_free(struct evaluation *evaluation)
{
    if (evaluation == NULL)
        return;
    for (size_t i = 0; i < evaluation->count; i++)
        buffer_free(&evaluation->shortcuts[i].sum);
    free(evaluation->question);
    free(evaluation->answer);
    free(evaluation);
}

/* Names differ by chip, and a counter that was not sampled reads as NaN. */
static void drop_unanswered(struct evaluation *evaluation, void *sample)
{
    for (size_t i = 0; i < evaluation->count; i++) {
        struct shortcut *shortcut = &evaluation->shortcuts[i];
        const char *names[] = {shortcut->sum.data, clocks[shortcut->unit]};
        double values[ARRAY_LEN(names)];
        struct reason ignored;
        if (shortcut->sum.length > 0 &&
            (evaluation->ask(sample, names, ARRAY_LEN(names), values, &ignored) != STATUS_OK ||
             isnan(values[0] + values[1])))
            buffer_clear(&shortcut->sum);
    }
}

static size_t compose_question(struct evaluation *evaluation, bool checking)
{
    size_t length = 0;

    for (enum unit unit = 0; unit < UNIT_COUNT; unit++)
        evaluation->clock_at[unit] = SIZE_MAX;
    for (size_t i = 0; i < evaluation->count; i++) {
        struct shortcut *shortcut = &evaluation->shortcuts[i];
        size_t *clock_at = &evaluation->clock_at[shortcut->unit];
        shortcut->metric_at = shortcut->sum_at = SIZE_MAX;
        if (shortcut->sum.length == 0 || checking ||
            shortcut->confirmations < EVALUATION_CONFIRMATIONS)
            evaluation->question[shortcut->metric_at = length++] = evaluation->metrics[i];
        if (shortcut->sum.length == 0)
            continue;
        evaluation->question[shortcut->sum_at = length++] = shortcut->sum.data;
        if (*clock_at == SIZE_MAX)
            evaluation->question[ *clock_at = length++] = clocks[shortcut->unit];
    }
    return length;
}

static void learn(struct shortcut *shortcut, double per_cycle, double percent)
{
    if (!isfinite(per_cycle) || (per_cycle == 0 && percent == 0))
        return;
    if (shortcut->confirmations == 0)
        shortcut->constant = percent / per_cycle;
    if (!(fabs(shortcut->constant * per_cycle - percent) < ROUNDING * fabs(percent)))
        buffer_clear(&shortcut->sum);
    else if (shortcut->confirmations < EVALUATION_CONFIRMATIONS)
        shortcut->confirmations++;
}

/* False if a unit's clock stood still: then only CUPTI can say what the percent is. */
static bool take_answer(struct evaluation *evaluation, double *values)
{
    const double *answer = evaluation->answer;

    for (size_t i = 0; i < evaluation->count; i++) {
        struct shortcut *shortcut = &evaluation->shortcuts[i];
        double per_cycle =
            shortcut->sum_at == SIZE_MAX
                ? NAN
                : answer[shortcut->sum_at] / answer[evaluation->clock_at[shortcut->unit]];
        if (shortcut->metric_at != SIZE_MAX) {
            values[i] = answer[shortcut->metric_at];
            learn(shortcut, per_cycle, values[i]);
        } else if (isfinite(per_cycle)) {
            values[i] = shortcut->constant * per_cycle;
        } else {
            return false;
        }
    }
    return true;
}

enum status evaluation_run(struct evaluation *evaluation, void *sample, double *values,
                           struct reason *why)
{
    bool checking = evaluation->samples % EVALUATION_CHECK_EVERY == 0;

    if (evaluation->samples++ == 0)
        drop_unanswered(evaluation, sample);
    for (;; checking = true) {
        size_t length = compose_question(evaluation, checking);
        if (evaluation->ask(sample, evaluation->question, length, evaluation->answer, why) !=
            STATUS_OK)
            return why->status;
        if (take_answer(evaluation, values))
            return STATUS_OK;
    }
}
