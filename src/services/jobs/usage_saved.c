/* A running job's usage as it is kept on disk. */
#include "services/jobs/usage.h"

#include "base/clock.h"

#include <string.h>

#define KEEP(arena, value) memcpy(arena_alloc(arena, 1, sizeof(value)), &(value), sizeof(value))

static struct gaps *save_gaps(const struct gaps *gaps, double seconds, struct arena *arena)
{
    struct gaps saved = {.seconds = gaps_seconds(gaps, seconds), .has_watched = gaps->has_watched};

    return KEEP(arena, saved);
}

struct saved_usage usage_save(struct usage *usage, double seconds, struct arena *arena)
{
    struct saved_usage saved = {.of = usage->of,
                                .name = usage->name,
                                .gpu = usage->gpu,
                                .entity = usage->entity,
                                .in_group = usage->in_group,
                                .energy = &usage->energy,
                                .processes = &usage->observations.processes,
                                .xids = &usage->observations.xids,
                                .health = &usage->observations.health,
                                .findings = usage->observations.findings,
                                .xid_place = xid_place_save(&usage->xid_place, arena),
                                .xid_gaps = save_gaps(&usage->xid_gaps, seconds, arena),
                                .health_gaps = save_gaps(&usage->health_gaps, seconds, arena)};

    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        struct usage_row *row = &usage->rows[i];
        struct counter_tally *counter = i == ROW_ENERGY ? &usage->energy.counter : &row->counter;
        struct gauge_tally gauge = usage_row_gauge(row);
        if (gauge.seen)
            saved.gauges[i] = KEEP(arena, gauge);
        if (counter->joined || counter->seconds > 0)
            saved.counters[i] = counter;
    }
    return saved;
}

/* A gauge is not joined: nothing is known of the time in which no engine ran. */
static void restore_row(struct usage *usage, size_t index, const struct saved_usage *saved,
                        bool same_boot)
{
    struct usage_row *row = &usage->rows[index];
    struct counter_tally *counter = index == ROW_ENERGY ? &usage->energy.counter : &row->counter;

    if (saved->gauges[index] != NULL) {
        row->gauge = *saved->gauges[index];
        row->gauge.seen = true;
    }
    if (saved->counters[index] != NULL) {
        *counter = *saved->counters[index];
        counter->joined &= same_boot;
    }
}

/* A gap opens at the save. Format 1 kept none, but the gauge tells how long the GPU was watched. */
static struct gaps restore_gaps(const struct gaps *saved, const struct gauge_tally *gauge,
                                double saved_at)
{
    if (saved == NULL)
        return (struct gaps){
            .seconds = saved_at - gauge->seconds, .last_at = saved_at, .has_watched = gauge->seen};
    return (struct gaps){
        .seconds = saved->seconds, .last_at = saved_at, .has_watched = saved->has_watched};
}

static void restore_watching(struct usage *usage, const struct saved_usage *saved,
                             const struct job_clock *clock)
{
    double saved_at = to_seconds(clock->saved_ns - clock->origin_ns);
    /* Format 1 has a count but no place, so what came before its save has been counted. */
    bool only_counted = clock->same_boot && saved->xid_place.items == NULL && saved->xids != NULL;

    usage->xid_place = xid_place_restore(clock->same_boot ? &saved->xid_place : NULL,
                                         only_counted ? clock->saved_ns : clock->origin_ns);
    usage->xid_gaps = restore_gaps(saved->xid_gaps, &usage->rows[ROW_XIDS].gauge, saved_at);
    usage->health_gaps = restore_gaps(saved->health_gaps, &usage->rows[ROW_POWER].gauge, saved_at);
}

void usage_restore(struct usage *usage, const struct saved_usage *saved,
                   const struct job_clock *clock)
{
    struct observations *seen = &usage->observations;

    *usage = (struct usage){
        .of = saved->of,
        .gpu = integer_if(saved->gpu.known && saved->gpu.value >= 0, saved->gpu.value),
        .entity = saved->entity,
        .in_group = saved->in_group,
        .observations.processes.complete = true};
    TEXT_COPY(usage->name, saved->name != NULL ? saved->name : saved->of.profile);
    if (saved->energy != NULL)
        usage->energy = *saved->energy;
    for (size_t i = 0; i < MEASURE_ROWS; i++)
        restore_row(usage, i, saved, clock->same_boot);
    if (saved->processes != NULL)
        seen->processes = job_processes_copy(saved->processes, &seen->arena);
    if (saved->xids != NULL)
        seen->xids = job_xids_copy(saved->xids, &seen->arena);
    if (saved->health != NULL)
        seen->health = job_health_copy(saved->health, &seen->arena);
    seen->findings = job_findings_copy(&saved->findings, &seen->arena);
    seen->uncounted_at = to_seconds(clock->saved_ns - clock->origin_ns);
    restore_watching(usage, saved, clock);
}

void usage_clear(struct usage *usage)
{
    arena_free(&usage->observations.arena);
    xid_place_clear(&usage->xid_place);
}
