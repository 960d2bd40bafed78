#include "cuda/queue.h"

#include "base/clock.h"

#include <math.h>
#include <sys/file.h>

/* Work starts this far ahead, so that no reader has yet seen the old load at that time. */
#define START_DELAY_NS (MS / 2)
#define FOR_GOOD_NS (1000000 * SECOND)

static bool is_same_level(const struct quantities *a, const struct quantities *b)
{
    for (size_t q = 0; q < QUANTITY_COUNT; q++) {
        if (a->of[q] != b->of[q])
            return false;
    }
    return true;
}

void queue_add(struct queue *queue, struct gpu *gpu, const struct phase *work)
{
    if (queue->count == ARRAY_LEN(queue->phases))
        queue_run(queue, gpu);
    if (queue->count > 0 && is_same_level(&queue->phases[queue->count - 1].level, &work->level))
        queue->phases[queue->count - 1].duration_ns += work->duration_ns;
    else
        queue->phases[queue->count++] = *work;
    queue->worked_ns += work->duration_ns;
}

static void add_level(struct quantities *level, const struct quantities *more)
{
    for (size_t q = 0; q < QUANTITY_COUNT; q++)
        level->of[q] += more->of[q];
    level->of[Q_UTIL] = fmin(level->of[Q_UTIL], 100);
    for (size_t q = Q_GRAPHICS; q <= Q_INTEGER; q++)
        level->of[q] = fmin(level->of[q], 1);
}

void queue_run(struct queue *queue, struct gpu *gpu)
{
    if (queue->count == 0)
        return;
    flock(world_current_fd(), LOCK_EX);
    struct quantities background = timeline_level(&gpu->timeline, clock_now_ns());
    struct load load = {.phase_count = queue->count + 1};
    int64_t length_ns = 0;

    for (unsigned i = 0; i < queue->count; i++) {
        load.phases[i] = queue->phases[i];
        add_level(&load.phases[i].level, &background);
        length_ns += load.phases[i].duration_ns;
    }
    /* The end is written now, so that a process that is killed leaves no load behind. */
    load.phases[queue->count] = (struct phase){FOR_GOOD_NS, background};
    timeline_switch(&gpu->timeline, &load, clock_now_ns() + START_DELAY_NS);
    flock(world_current_fd(), LOCK_UN);
    queue->count = 0;
    clock_sleep_ns(START_DELAY_NS + length_ns);
}
