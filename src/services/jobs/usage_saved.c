/* A running job's usage as it is kept on disk. */
#include "services/jobs/usage.h"

#include "base/clock.h"
#include "codec/json_text.h"

static json_t *save_gauge(const struct gauge_tally *gauge)
{
    return json_pack("{sf sf sf sf sf}", "sum", gauge->sum, "seconds", gauge->seconds, "min",
                     gauge->min, "max", gauge->max, "last", gauge->last);
}

static json_t *save_counter(const struct counter_tally *counter)
{
    return json_pack("{sf sf sf sf sb}", "change", counter->change, "seconds", counter->seconds,
                     "last", counter->last, "last_at", counter->last_at, "joined", counter->joined);
}

static json_t *save_gaps(const struct gaps *gaps, double seconds)
{
    return json_pack("{sf sb}", "seconds", gaps_seconds(gaps, seconds), "has_watched",
                     gaps->has_watched);
}

json_t *usage_save(const struct usage *usage, double seconds)
{
    const struct energy_tally *energy = &usage->energy;
    json_t *gauges = json_object(), *counters = json_object();

    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        const struct usage_row *row = &usage->rows[i];
        const struct counter_tally *counter = i == ROW_ENERGY ? &energy->counter : &row->counter;
        if (row->gauge.seen)
            json_object_set_new(gauges, measures[i].key, save_gauge(&row->gauge));
        if (counter->joined || counter->seconds > 0)
            json_object_set_new(counters, measures[i].key, save_counter(counter));
    }
    return json_pack("{ss so si so so s{sf sf sf sf} sO sO sO so so so}", "uuid", usage->uuid,
                     "name", json_text(usage->name), "gpu", usage->id, "gauges", gauges, "counters",
                     counters, "energy", "power_sum", energy->power_sum, "power_seconds",
                     energy->power_seconds, "overlap_sum", energy->overlap_sum, "overlap_seconds",
                     energy->overlap_seconds, "processes", usage->observations.processes, "xids",
                     usage->observations.xids, "health", usage->observations.health, "xid_place",
                     xid_place_save(&usage->xid_place), "xid_gaps",
                     save_gaps(&usage->xid_gaps, seconds), "health_gaps",
                     save_gaps(&usage->health_gaps, seconds));
}

static double number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* It is not joined: nothing is known of the time in which no engine ran. */
static struct gauge_tally restore_gauge(const json_t *saved)
{
    return (struct gauge_tally){.sum = number(saved, "sum"),
                                .seconds = number(saved, "seconds"),
                                .min = number(saved, "min"),
                                .max = number(saved, "max"),
                                .last = number(saved, "last"),
                                .seen = saved != NULL};
}

static struct counter_tally restore_counter(const json_t *saved, bool same_boot)
{
    return (struct counter_tally){.change = number(saved, "change"),
                                  .seconds = number(saved, "seconds"),
                                  .last = number(saved, "last"),
                                  .last_at = number(saved, "last_at"),
                                  .joined =
                                      same_boot && json_is_true(json_object_get(saved, "joined"))};
}

/* A gap opens at the save. Format 1 kept none, but the gauge tells how long the GPU was watched. */
static struct gaps restore_gaps(const json_t *saved, const struct gauge_tally *gauge,
                                double saved_at)
{
    if (saved == NULL)
        return (struct gaps){saved_at - gauge->seconds, saved_at, false, gauge->seen};
    return (struct gaps){number(saved, "seconds"), saved_at, false,
                         json_is_true(json_object_get(saved, "has_watched"))};
}

static void restore_watching(struct usage *usage, const json_t *saved,
                             const struct job_clock *clock)
{
    const json_t *place = clock->same_boot ? json_object_get(saved, "xid_place") : NULL;
    double saved_at = to_seconds(clock->saved_ns - clock->origin_ns);
    /* Format 1 has a count but no place, so what came before its save has been counted. */
    bool only_counted = clock->same_boot && place == NULL && json_object_get(saved, "xids") != NULL;

    usage->xid_place = xid_place_restore(place, only_counted ? clock->saved_ns : clock->origin_ns);
    usage->xid_gaps =
        restore_gaps(json_object_get(saved, "xid_gaps"), &usage->rows[ROW_XIDS].gauge, saved_at);
    usage->health_gaps = restore_gaps(json_object_get(saved, "health_gaps"),
                                      &usage->rows[ROW_POWER].gauge, saved_at);
}

void usage_restore(struct usage *usage, const json_t *saved, const struct job_clock *clock)
{
    const json_t *gauges = json_object_get(saved, "gauges"), *id = json_object_get(saved, "gpu");
    const json_t *counters = json_object_get(saved, "counters");
    const json_t *energy = json_object_get(saved, "energy");

    *usage = (struct usage){.id = id != NULL ? (int)json_integer_value(id) : -1,
                            .energy = {.power_sum = number(energy, "power_sum"),
                                       .power_seconds = number(energy, "power_seconds"),
                                       .overlap_sum = number(energy, "overlap_sum"),
                                       .overlap_seconds = number(energy, "overlap_seconds")}};
    TEXT_COPY(usage->uuid, member_text(saved, "uuid"));
    TEXT_COPY(usage->name, member_text(saved, "name"));
    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        struct usage_row *row = &usage->rows[i];
        row->gauge = restore_gauge(json_object_get(gauges, measures[i].key));
        *(i == ROW_ENERGY ? &usage->energy.counter : &row->counter) =
            restore_counter(json_object_get(counters, measures[i].key), clock->same_boot);
    }
    observations_init(&usage->observations, saved);
    restore_watching(usage, saved, clock);
}

void usage_clear(struct usage *usage)
{
    observations_clear(&usage->observations);
    xid_place_clear(&usage->xid_place);
}
