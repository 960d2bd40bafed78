/* The step is the beat of the rarest operation that comes evenly, all through the work. */
#include "analysis/time/steps.h"

/* The geometric mean of the intervals over their mean. Launches in bunches are far below this. */
#define EVEN_FROM 0.4
#define THROUGHOUT_FROM 0.7
/* Operations with less of the GPU's time than this are housekeeping, such as logging a loss. */
#define LEAST_SHARE 0.005

struct beat {
    int64_t count, first_ns, last_ns;
    double busy_ns, log_sum;
};

static bool is_within(const struct run_launch *launch, struct time_span main)
{
    return launch->start_ns >= main.start_ns && launch->start_ns < main.end_ns;
}

static bool is_steady(const struct beat *beat, struct time_span main)
{
    double length_ns = (double)(beat->last_ns - beat->first_ns),
           intervals = (double)beat->count - 1;

    return beat->count > FEWEST_STEPS && length_ns >= THROUGHOUT_FROM * (double)span_ns(main) &&
           exp(beat->log_sum / intervals) >= EVEN_FROM * length_ns / intervals;
}

/* The rarest first; of equally rare ones, that which opens the step. */
static int rarer_first(const void *a, const void *b)
{
    const struct beat *x = *(const struct beat *const *)a, *y = *(const struct beat *const *)b;

    if (x->count != y->count)
        return x->count < y->count ? -1 : 1;
    return (x->first_ns > y->first_ns) - (x->first_ns < y->first_ns);
}

static const struct beat *choose(const struct beat *beats, size_t count, struct time_span main)
{
    const struct beat **steady = xcalloc(count + 1, sizeof(const struct beat *));
    const struct beat *chosen = NULL;
    double all_ns = 0, same_ns = 0;
    size_t steady_count = 0;

    for (size_t i = 0; i < count; i++) {
        all_ns += beats[i].busy_ns;
        if (is_steady(&beats[i], main))
            steady[steady_count++] = &beats[i];
    }
    qsort(steady, steady_count, sizeof(const struct beat *), rarer_first);
    for (size_t i = 0, first = 0; i < steady_count && chosen == NULL; i++) {
        if (steady[i]->count > steady[first]->count + 1) {
            first = i;
            same_ns = 0;
        }
        same_ns += steady[i]->busy_ns;
        if (same_ns >= LEAST_SHARE * all_ns)
            chosen = steady[first];
    }
    free(steady);
    return chosen;
}

void steps_mark_by_kernel(struct step_marks *marks, const struct run_input *input,
                          struct time_span main)
{
    struct beat *beats = xcalloc(input->operation_count, sizeof(*beats));
    struct run_launch launch;

    for (input->restart(input->context); input->next_launch(input->context, &launch);) {
        struct beat *beat = &beats[launch.operation];
        if (!is_within(&launch, main))
            continue;
        if (beat->count++ == 0)
            beat->first_ns = launch.start_ns;
        else
            beat->log_sum += log((double)(launch.start_ns - beat->last_ns + 1));
        beat->last_ns = launch.start_ns;
        beat->busy_ns += (double)(launch.end_ns - launch.start_ns);
    }

    const struct beat *chosen = choose(beats, input->operation_count, main);
    input->restart(input->context);
    while (chosen != NULL && input->next_launch(input->context, &launch)) {
        if (&beats[launch.operation] == chosen && is_within(&launch, main))
            steps_mark(marks, launch.start_ns);
    }
    free(beats);
}
