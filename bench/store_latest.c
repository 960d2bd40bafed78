/* Times a look at a field's latest reading, with histories that are each ten times as long. */
#include "base/clock.h"
#include "store/internal.h"

#include <stdio.h>
#include <time.h>

enum {
    LOOKS = 2000000,
    RUNS = 9,
};

/* This thread's own time, which other processes do not add to. */
static int64_t cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static void measure(int64_t samples)
{
    const struct field *field = field_by_id(FIELD_POWER);
    struct history_budget budget = {0};
    struct store *store = store_new(0);
    struct view *view = view_new(store, &field, 1, SECOND, 0);
    int64_t best_ns = NEVER;
    volatile double sink = 0;

    store->budget = &budget;
    view_keep(view, 0, (samples - 1) * SECOND);
    for (int64_t i = 1; i <= 2 * samples; i++)
        store_put(store_find(store, field->id), &(struct value){.real = (double)i}, i * SECOND);
    /* The fastest run is the one that other processes disturbed least. */
    for (int run = 0; run < RUNS; run++) {
        int64_t began_ns = cpu_ns();
        for (int look = 0; look < LOOKS; look++)
            sink = cell_latest(store_find(store, field->id))->value.real;
        best_ns = min_i64(best_ns, cpu_ns() - began_ns);
    }
    (void)sink;
    printf("%9lld %12zu %12.2f\n", (long long)samples, budget.bytes, (double)best_ns / LOOKS);
    view_free(view);
    store_free(store);
}

int main(void)
{
    printf("A sample takes %zu bytes.\n", sizeof(struct stored_sample));
    printf("%9s %12s %12s\n", "samples", "ring, bytes", "latest, ns");
    for (int64_t samples = 100; samples <= 1000000; samples *= 10)
        measure(samples);
    return 0;
}
