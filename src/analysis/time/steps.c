#include "analysis/time/steps.h"

void steps_mark(struct step_marks *marks, int64_t time_ns)
{
    struct run_steps *steps = marks->steps;
    struct run_step step = {marks->count++, {marks->last_ns, time_ns}};

    marks->last_ns = time_ns;
    steps->span.end_ns = time_ns;
    if (step.number == 0) {
        steps->span.start_ns = time_ns;
        return;
    }
    distribution_add(&marks->lengths, (double)span_ns(step.span), 1);
    /* The median so far is as good as the final one, and is looked up ever more seldom. */
    if (step.number < 64 || (step.number & (step.number - 1)) == 0)
        steps->median_ns = distribution_percentile(&marks->lengths, 50);
    if (step.number == 1 || fabs((double)span_ns(step.span) - steps->median_ns) <=
                                fabs((double)span_ns(steps->typical.span) - steps->median_ns))
        steps->typical = step;
    for (size_t i = 0; i < SLOWEST_STEPS; i++) {
        if (span_ns(step.span) > span_ns(steps->slowest[i].span)) {
            struct run_step faster = steps->slowest[i];
            steps->slowest[i] = step;
            step = faster;
        }
    }
}

/* For a starved GPU whose waits differ too much to make a pattern. */
static void mark_by_pauses(struct step_marks *marks, const struct run_phases *phases)
{
    double paused_ns = 0;

    FOR_EACH(pause, phases->pauses)
        paused_ns += pause->idle_ns;
    FOR_EACH(pause, phases->pauses) {
        if (paused_ns > 0.3 * (double)span_ns(phases->main))
            steps_mark(marks, pause->span.end_ns);
    }
}

static bool conclude(struct step_marks *marks, const char *found_by)
{
    struct run_steps *steps = marks->steps;

    if (marks->count > FEWEST_STEPS) {
        steps->count = marks->count - 1;
        steps->found_by = found_by;
        steps->mean_ns = distribution_mean(&marks->lengths);
        steps->p5_ns = distribution_percentile(&marks->lengths, 5);
        steps->median_ns = distribution_percentile(&marks->lengths, 50);
        steps->p95_ns = distribution_percentile(&marks->lengths, 95);
    } else {
        *steps = (struct run_steps){0};
    }
    distribution_free(&marks->lengths);
    *marks = (struct step_marks){.steps = steps};
    return steps->count > 0;
}

void steps_find(struct run_steps *steps, const struct run_input *input, bool traced,
                const struct activity_track *track, const struct run_phases *phases)
{
    struct step_marks marks = {.steps = steps};

    *steps = (struct run_steps){0};
    if (traced)
        steps_mark_by_kernel(&marks, input, phases->main);
    if (conclude(&marks, "kernels"))
        return;
    steps_mark_by_pattern(&marks, track, phases,
                          phases_stall_threshold_ns(phases, input, INT64_MAX));
    if (conclude(&marks, "counters"))
        return;
    mark_by_pauses(&marks, phases);
    conclude(&marks, "pauses");
}
