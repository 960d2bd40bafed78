/* Judging a speed, against the request and against the GPUs that are like this one. */
#include "check/judge/judging.h"

/* Sound chips of one model differ by several percent at their power limit. */
#define SLOWER_SHARE 0.12

enum {
    CLOCKS_ARE_SET = 0x2, /* the clock event of locked or application clocks */
};

bool is_shared(const struct gpu_evidence *gpu, enum check_test test)
{
    return gpu->first.drawing > 0 || judge_is_busy(&gpu->first, NULL) ||
           gpu->tests[test].seen.had_company;
}

bool is_same_model(const struct gpu_evidence *a, const struct gpu_evidence *b)
{
    return a->is_readable && b->is_readable && strcmp(a->card.name, b->card.name) == 0 &&
           a->first.of[READ_DEVICE_ID].value == b->first.of[READ_DEVICE_ID].value;
}

bool has_lowered_power(const struct gpu_evidence *gpu)
{
    const struct optional_real *of = gpu->latest.of;

    return of[READ_MAX_WATTS].known && of[READ_MAX_WATTS].value < of[READ_DEFAULT_WATTS].value;
}

bool has_set_clocks(const struct gpu_evidence *gpu, enum check_test test)
{
    return (gpu->tests[test].seen.clock_events & CLOCKS_ARE_SET) != 0;
}

static bool is_alike(const struct gpu_evidence *a, const struct gpu_evidence *b,
                     enum check_test test)
{
    static const enum check_reading settings[] = {READ_MAX_WATTS, READ_SET_SM_MHZ, READ_ECC_MODE};

    for (size_t i = 0; i < ARRAY_LEN(settings); i++) {
        if (a->latest.of[settings[i]].value != b->latest.of[settings[i]].value)
            return false;
    }
    return is_same_model(a, b) && has_set_clocks(a, test) == has_set_clocks(b, test);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double speed_of_others(const struct judging *j, const struct speed *speed, size_t *count)
{
    double *values = arena_alloc(j->arena, j->node->gpus.count, sizeof(double));
    enum check_test test = j->result.test;

    *count = 0;
    FOR_EACH(other, j->node->gpus) {
        const struct load_attempt *attempt = &other->tests[test].attempt;
        if (other != j->gpu && attempt->state == ATTEMPT_ANSWERED &&
            attempt->outcome.why.status == STATUS_OK && is_alike(j->gpu, other, test) &&
            !is_shared(other, test) && speed->read(&attempt->outcome) > 0)
            values[(*count)++] = speed->read(&attempt->outcome);
    }
    if (*count == 0)
        return 0;
    qsort(values, *count, sizeof(double), by_value);
    return (values[(*count - 1) / 2] + values[*count / 2]) / 2;
}

enum check_verdict speed_verdict(struct judging *j, enum check_verdict verdict)
{
    enum check_test test = j->result.test;

    if (is_shared(j->gpu, j->result.test))
        return CHECK_WARN;
    if (j->test->was_alone || (test != CHECK_MEMORY && test != CHECK_PCIE))
        return verdict;
    j->wants_repeat = true;
    return CHECK_NOT_RUN;
}

void judge_speed(struct judging *j, const struct speed *speed, double least, enum check_cause low)
{
    double asked = j->request->limits.slower_share, tolerance = asked > 0 ? asked : SLOWER_SHARE;
    double own = speed->read(&j->test->attempt.outcome);
    size_t count;
    double others = speed_of_others(j, speed, &count);

    if (own < least)
        add_finding(j, speed_verdict(j, CHECK_FAIL), low,
                    "%s is %.4g %s, and at least %.4g was asked for.", speed->what,
                    own / speed->per_unit, speed->unit, least / speed->per_unit);
    /* Of two that differ, the faster may be the odd one. */
    if (own < others * (1 - tolerance))
        add_finding(j, speed_verdict(j, count > 1 ? CHECK_FAIL : CHECK_WARN),
                    FOUND_SLOWER_THAN_OTHERS,
                    "%s is %.4g %s, which is %.0f%% below the %.4g of the %zu other GPU%s like it.",
                    speed->what, own / speed->per_unit, speed->unit, 100 * (1 - own / others),
                    others / speed->per_unit, count, count > 1 ? "s" : "");
    if (count == 0)
        leave_unjudged(j, FOUND_SLOWER_THAN_OTHERS);
}
