#include "cuda/queue.h"

#include "base/clock.h"
#include "cuda/context.h"

#include <math.h>
#include <sys/file.h>

/* Work starts this far ahead, so that no reader has yet seen the old load at that time. */
#define START_DELAY_NS (MS / 2)
/* Power, heat and clocks outlast the work, so they do not flicker between two kernels. */
#define COOLING_NS SECOND
#define FOR_GOOD_NS (1000000 * SECOND)

const struct observer *observer;

void warpgauge_sim_observe(const struct observer *given)
{
    observer = given;
}

static bool is_same_level(const struct quantities *a, const struct quantities *b)
{
    for (size_t q = 0; q < QUANTITY_COUNT; q++) {
        if (a->of[q] != b->of[q])
            return false;
    }
    return true;
}

void queue_add(struct cuda_context *context, struct task *task)
{
    static uint32_t calls;
    struct queue *queue = &context->queue;
    const struct phase *work = &task->work;

    if (queue->count == ARRAY_LEN(queue->phases))
        queue_run(queue, context->gpu);
    task->context = context;
    task->correlation = ++calls;
    if (observer != NULL) {
        observer->submitted(task);
        buffer_append(&queue->tasks, task, sizeof(*task));
    }
    if (queue->count > 0 && is_same_level(&queue->phases[queue->count - 1].level, &work->level))
        queue->phases[queue->count - 1].duration_ns += work->duration_ns;
    else
        queue->phases[queue->count++] = *work;
    queue->worked_ns += work->duration_ns;
}

static void add_strain(struct quantities *level, const struct quantities *more)
{
    static const enum quantity highest[] = {Q_POWER_W, Q_TEMPERATURE_C, Q_POWER_CAPPED,
                                            Q_OVERHEATED, Q_CLOCK_LOST};

    for (size_t i = 0; i < ARRAY_LEN(highest); i++)
        level->of[highest[i]] = fmax(level->of[highest[i]], more->of[highest[i]]);
    level->of[Q_CLOCK_EVENTS] =
        (unsigned)level->of[Q_CLOCK_EVENTS] | (unsigned)more->of[Q_CLOCK_EVENTS];
}

static void add_level(struct quantities *level, const struct quantities *more)
{
    for (size_t q = Q_UTIL; q <= Q_NVLINK_RX; q++)
        level->of[q] += more->of[q];
    level->of[Q_MEMORY_USED_MIB] += more->of[Q_MEMORY_USED_MIB];
    level->of[Q_UTIL] = fmin(level->of[Q_UTIL], 100);
    for (size_t q = Q_GRAPHICS; q <= Q_INTEGER; q++)
        level->of[q] = fmin(level->of[q], 1);
    add_strain(level, more);
}

static void report_tasks(struct queue *queue, int64_t start_ns)
{
    struct task *tasks = (void *)queue->tasks.data;

    start_ns += world_wall_offset_ns();
    for (size_t i = 0; i < queue->tasks.length / sizeof(*tasks); i++) {
        tasks[i].start_ns = start_ns;
        start_ns += tasks[i].work.duration_ns;
        observer->finished(&tasks[i]);
    }
    buffer_clear(&queue->tasks);
}

void queue_run(struct queue *queue, struct gpu *gpu)
{
    if (queue->count == 0)
        return;
    flock(world_current_fd(), LOCK_EX);
    struct quantities background =
        timeline_level(&gpu->timeline, max_i64(clock_now_ns(), gpu->cooled_ns));
    struct load load = {.phase_count = queue->count};
    int64_t length_ns = 0;

    for (unsigned i = 0; i < queue->count; i++) {
        load.phases[i] = queue->phases[i];
        add_level(&load.phases[i].level, &background);
        length_ns += load.phases[i].duration_ns;
    }
    const struct quantities *last = &queue->phases[queue->count - 1].level;
    int64_t start_ns = clock_now_ns() + START_DELAY_NS;
    if (last->of[Q_POWER_W] > 0) {
        load.phases[load.phase_count] = (struct phase){COOLING_NS, background};
        add_strain(&load.phases[load.phase_count++].level, last);
    }
    gpu->cooled_ns = load.phase_count > queue->count ? start_ns + length_ns + COOLING_NS : 0;
    /* The end is written now, so that a process that is killed leaves no load behind. */
    load.phases[load.phase_count++] = (struct phase){FOR_GOOD_NS, background};
    timeline_switch(&gpu->timeline, &load, start_ns);
    flock(world_current_fd(), LOCK_UN);
    queue->count = 0;
    clock_sleep_ns(START_DELAY_NS + length_ns);
    report_tasks(queue, start_ns);
}
