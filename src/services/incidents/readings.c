/* The readings that go with a story: the GPU's own, its instances', and some of its neighbours'. */
#include "services/incidents/telling.h"

#include <math.h>
#include <string.h>

#define BIT(column) (UINT32_C(1) << (column))
#define NEIGHBOURS_COLUMNS                                                   \
    (BIT(COLUMN_UTILIZATION) | BIT(COLUMN_POWER) | BIT(COLUMN_TEMPERATURE) | \
     BIT(COLUMN_SM_CLOCK) | BIT(COLUMN_CLOCK_EVENTS))

enum {
    GROUP_OF_NEIGHBOURS = 8, /* GPUs 0 to 7, 8 to 15, and so on */
    MOST_POWER_SAMPLES = 3 * MAX_POWER_SAMPLES,
    PROCESSES_BEFORE_SECONDS = 60,
    /* A story takes less than the rest of the file's limit, even where nothing in it repeats. */
    MOST_READINGS_BYTES = STORY_MAX_FILE_BYTES / 2,
};

bool story_add_power_samples(struct story *story, const struct recent *recent)
{
    struct doc_power_samples *kept = &story->doc.readings.power_samples;
    size_t before = kept->time.count;

    for (size_t i = 0; i < recent->power.count && kept->time.count < MOST_POWER_SAMPLES; i++) {
        const struct power_sample *sample = &recent->power.items[i];
        double time = story_time_of(story, recent->power_ns - (int64_t)sample->age_us * 1000);
        if (kept->time.count > 0 && time <= kept->time.items[kept->time.count - 1])
            continue;
        *ARRAY_ADD(&story->arena, &kept->time) = time;
        *ARRAY_ADD(&story->arena, &kept->watts) = round(sample->milliwatts / 100.0) / 10;
    }
    return kept->time.count > before;
}

static bool is_own(const struct story *story, const struct gpu_series *series)
{
    return story_is_of(story,
                       &(struct card_name){NULL, series->name.uuid, "", series->name.bus_id});
}

/* The history forgets a process when many others follow it, so the story keeps its own list. */
static void take_processes(struct story *story, const struct gpu_series *series,
                           struct history_range range)
{
    struct arena scratch = {0}, *arena = &story->arena;

    range.start += STORY_BEFORE_SECONDS - PROCESSES_BEFORE_SECONDS;
    doc_process_stays stays = series_describe_processes(&scratch, series, &range);
    FOR_EACH(stay, stays) {
        struct doc_process_stay *kept = NULL;
        FOR_EACH(each, story->doc.processes) {
            if (each->pid == stay->pid && each->instance.value == stay->instance.value)
                kept = each;
        }
        if (kept == NULL && story->doc.processes.count >= KEPT_STAYS)
            continue;
        if (kept == NULL) {
            kept = ARRAY_ADD(arena, &story->doc.processes);
            *kept = *stay;
            kept->name = arena_text(arena, stay->name);
            kept->job = arena_text(arena, stay->job);
            kept->pod_uid = arena_text(arena, stay->pod_uid);
            kept->container_id = arena_text(arena, stay->container_id);
        }
        kept->to = stay->to;
        kept->memory_bytes = stay->memory_bytes;
        if (stay->job[0] != '\0')
            story_add_holder(story, &(struct doc_holder){.job = stay->job});
    }
    arena_free(&scratch);
}

static void add_series(struct arena *arena, struct doc_history *history, struct gpu_series *series,
                       const struct history_range *range, uint32_t columns)
{
    struct doc_series described = series_describe(arena, series, range, columns);

    if (described.columns.count > 0)
        *ARRAY_ADD(arena, &history->series) = described;
}

static struct history_range range_of(const struct story *story, const struct node_history *history)
{
    int64_t second = history_second_of(history, story->began_ns);
    int64_t start = max_i64(second - STORY_BEFORE_SECONDS, 0);
    int64_t end = max_i64(min_i64(second + STORY_AFTER_SECONDS, history_now(history)) + 1, 0);
    double time = story_time_of(story, history_start_of_second_ns(history, second));

    return (struct history_range){start, 1, end - start, end, time - (double)second};
}

void story_take_processes(struct story *story, struct node_history *history)
{
    const struct past *past = history_past(history);

    for (size_t i = 0; i < past->count; i++) {
        if (!series_is_instance(past->series[i]) && is_own(story, past->series[i]))
            take_processes(story, past->series[i], range_of(story, history));
    }
}

void story_take_readings(struct story *story, struct node_history *history)
{
    const struct past *past = history_past(history);
    const struct history_range range = range_of(story, history);
    int64_t group = story->doc.gpu.value / GROUP_OF_NEIGHBOURS;
    struct arena arena = {0};

    story_take_processes(story, history);
    struct doc_history curves =
        history_range_describe(&range, history_now(history), story->doc.simulated);
    for (size_t i = 0; i < past->count; i++) {
        struct gpu_series *series = past->series[i];
        if (!is_own(story, series) || curves.series.count > MAX_INSTANCES)
            continue;
        add_series(&arena, &curves, series, &range, ALL_HISTORY_COLUMNS);
        group = series->name.gpu / GROUP_OF_NEIGHBOURS;
    }
    size_t own_count = curves.series.count;
    for (size_t i = 0; i < past->count && curves.series.count < own_count + GROUP_OF_NEIGHBOURS;
         i++) {
        struct gpu_series *series = past->series[i];
        if (series->name.gpu / GROUP_OF_NEIGHBOURS == group && !series_is_instance(series) &&
            !is_own(story, series))
            add_series(&arena, &curves, series, &range, NEIGHBOURS_COLUMNS);
    }
    for (;; curves.series.count /= 2) {
        buffer_free(&story->readings);
        story_pack_readings(
            &(struct doc_story_readings){&curves, story->doc.readings.power_samples},
            &story->readings);
        if (story->readings.length <= MOST_READINGS_BYTES)
            break;
    }
    arena_free(&arena);
}
