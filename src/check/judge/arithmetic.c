/* The arithmetic test and the sustained load. */
#include "check/judge/judging.h"

#include <inttypes.h>

#define TERA 1e12
#define LEAST_SHARE_OF_POWER 0.5

static void add_wrong_sms(struct judging *j, enum pipe pipe, const struct pipe_result *result)
{
    for (size_t i = 0; i < result->wrong_sms && i < MAX_WRONG_SMS; i++) {
        const struct wrong_sm *sm = &result->wrong[i];
        const char *others =
            result->wrong_sms == 1
                ? ""
                : arena_printf(j->arena, " It is one of %u such SMs.", result->wrong_sms);
        struct check_finding *finding = add_finding(
            j, CHECK_FAIL, FOUND_WRONG_RESULT,
            "SM %u computed wrongly in its %s pipe: %" PRIu64 " of %" PRIu64 " checksums differ.%s",
            sm->sm, pipe_name(pipe), sm->wrong, sm->checked, others);
        finding->sm = integer_if(true, sm->sm);
        finding->pipe = pipe_name(pipe);
    }
}

static void judge_turnout(struct judging *j, enum pipe pipe, const struct pipe_result *result)
{
    int count = j->test->attempt.outcome.device.sm_count;

    add_measure(j, MEASURED_SMS, pipe_name(pipe), result->sms_seen, BASIS_OWN, count);
    if ((int64_t)result->sms_seen < count)
        add_finding(j, CHECK_NOT_RUN, FOUND_SM_UNSEEN, "Only %u of the %d SMs took part in %s.",
                    result->sms_seen, count, pipe_name(pipe))
            ->pipe = pipe_name(pipe);
}

void judge_arithmetic(struct judging *j)
{
    const struct pipe_result *pipes = j->test->attempt.outcome.arithmetic.pipes;

    /* Every checksum is made by the integer pipe, so a fault there shows in the others too. */
    add_wrong_sms(j, PIPE_INTEGER, &pipes[PIPE_INTEGER]);
    for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        if (pipe != PIPE_INTEGER)
            add_wrong_sms(j, pipe, &pipes[pipe]);
    }
    if (judge_failed_attempt(j, &j->test->attempt))
        return;
    for (enum pipe pipe = 0; pipe < PIPE_COUNT; pipe++) {
        const struct reason *why = &pipes[pipe].why;
        if (why->status == STATUS_OK) {
            judge_turnout(j, pipe, &pipes[pipe]);
            add_measure(j, MEASURED_RATE, pipe_name(pipe), pipes[pipe].ops_per_s, BASIS_PEAK, 0);
        } else if (why->status != STATUS_UNSUPPORTED) {
            add_finding(j, CHECK_NOT_RUN, FOUND_CANNOT_RUN, "The %s pipe was not tested: %s.",
                        pipe_name(pipe), why->text)
                ->pipe = pipe_name(pipe);
        }
    }
    if (j->result.measures.count == 0)
        add_finding(j, CHECK_NOT_RUN, FOUND_CANNOT_RUN, "No pipe of this chip could be tested.");
}

static struct optional_real mean_of(const struct observation *seen, enum check_reading reading)
{
    unsigned samples = seen->samples[reading];

    return real_if(samples > 0, seen->sum[reading] / (samples > 0 ? samples : 1));
}

static void judge_power(struct judging *j)
{
    const struct observation *seen = &j->test->seen;
    struct optional_real mean = mean_of(seen, READ_WATTS);
    double peak = seen->highest_loaded[READ_WATTS].value;
    double limit = j->gpu->latest.of[READ_MAX_WATTS].value, least = j->request->limits.power_watts;
    bool cannot_reach_limit = has_set_clocks(j->gpu, CHECK_SUSTAINED) ||
                              j->test->attempt.outcome.sustained.pipe == PIPE_FP32;

    if (!mean.known) {
        bool has_sensor = !j->gpu->latest.is_unsupported[READ_WATTS];
        add_finding(j, has_sensor || least > 0 ? CHECK_NOT_RUN : CHECK_NOTE, FOUND_NO_EVIDENCE,
                    "The GPU gave no reading of its power while the load ran.");
        return;
    }
    add_measure(j, MEASURED_POWER, "", mean.value, BASIS_LIMIT, limit);
    add_measure(j, MEASURED_PEAK_POWER, "", peak, least > 0 ? BASIS_ASKED : BASIS_LIMIT,
                least > 0 ? least : limit);
    if (limit > 0 && least > limit)
        add_finding(j, CHECK_NOT_RUN, FOUND_CANNOT_RUN,
                    "%.0f W were asked for, but the power limit is %.0f W.", least, limit)
            ->code = "DCGM_FR_ENFORCED_POWER_LIMIT";
    else if (peak < least)
        add_finding(j, CHECK_FAIL, FOUND_LOW_POWER,
                    "The GPU drew at most %.0f W, and at least %.0f W were asked for.", peak,
                    least);
    else if (least == 0 && peak < LEAST_SHARE_OF_POWER * limit)
        add_finding(j, cannot_reach_limit ? CHECK_NOTE : CHECK_WARN, FOUND_LOW_POWER,
                    "The GPU drew at most %.0f W, of a limit of %.0f W.", peak, limit);
}

static double rate_of(const struct load_outcome *outcome)
{
    return outcome->sustained.checked.ops_per_s;
}

static void measure_conditions(struct judging *j)
{
    const struct observation *seen = &j->test->seen;
    const struct optional_real *limits = j->gpu->latest.of;
    struct optional_real clock = mean_of(seen, READ_SM_MHZ);

    if (clock.known)
        add_measure(j, MEASURED_SM_CLOCK, "", clock.value * 1e6, BASIS_PEAK,
                    limits[READ_MAX_SM_MHZ].value * 1e6);
    if (seen->highest[READ_CELSIUS].known)
        add_measure(j, MEASURED_TEMPERATURE, "", seen->highest[READ_CELSIUS].value, BASIS_LIMIT,
                    limits[READ_MAX_CELSIUS].value);
    if (seen->highest[READ_MEMORY_CELSIUS].known)
        add_measure(j, MEASURED_MEMORY_TEMPERATURE, "", seen->highest[READ_MEMORY_CELSIUS].value,
                    BASIS_LIMIT, limits[READ_MAX_MEMORY_CELSIUS].value);
    if (has_set_clocks(j->gpu, CHECK_SUSTAINED))
        add_finding(j, CHECK_NOTE, FOUND_SETTING, "A setting holds the GPU's clocks down.");
}

void judge_sustained(struct judging *j)
{
    static const struct speed rate = {"Its sustained rate", "Top/s", TERA, rate_of};
    const struct load_outcome *outcome = &j->test->attempt.outcome;
    const struct sustained_result *load = &outcome->sustained;
    double least = j->request->limits.operations_per_s;
    size_t count;

    FOR_EACH(moment, j->test->seen.timeline)
        *ARRAY_ADD(j->arena, &j->result.timeline) = *moment;
    add_wrong_sms(j, load->pipe, &load->checked);
    /* A wrong result ends the load, too early for the rest to mean anything. */
    j->is_incomplete = load->checked.wrong_sms > 0;
    if (judge_failed_attempt(j, &j->test->attempt) || j->is_incomplete)
        return;
    judge_turnout(j, load->pipe, &load->checked);
    add_measure(j, MEASURED_RATE, pipe_name(load->pipe), rate_of(outcome),
                least > 0 ? BASIS_ASKED : BASIS_OTHERS,
                least > 0 ? least : speed_of_others(j, &rate, &count));
    judge_speed(j, &rate, least, FOUND_LOW_RATE);
    judge_power(j);
    measure_conditions(j);
}
