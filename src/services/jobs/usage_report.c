/* One GPU's part of a job's report. It is public: see docs/guides/jobs.md. */
#include "services/jobs/usage.h"

#include "codec/json_text.h"

#include <math.h>

#define MOST_ERRORS 0x1p62 /* that a JSON integer can take */

static double thousandths(double value)
{
    return round(value * 1000) / 1000;
}

static json_t *report_gauge(const struct gauge_tally *gauge)
{
    if (!gauge->seen)
        return NULL;
    return json_pack("{sf sf sf}", "mean", gauge_tally_mean(gauge), "min", gauge->min, "max",
                     gauge->max);
}

static json_t *report_energy(const struct usage *usage, double seconds, double *measured)
{
    struct energy_total total = energy_tally_total(&usage->energy, &usage->rows[ROW_POWER].gauge);

    *measured = total.counter_seconds + total.integrated_seconds;
    if (*measured <= 0)
        return NULL;
    return json_pack("{sf sf sf sf}", "joules", thousandths(total.joules), "counter_seconds",
                     thousandths(total.counter_seconds), "integrated_seconds",
                     thousandths(total.integrated_seconds), "unaccounted_seconds",
                     thousandths(fmax(seconds - *measured, 0)));
}

static json_t *report_counter(const struct counter_tally *counter, enum measure_kind kind)
{
    if (counter->seconds <= 0)
        return NULL;
    if (kind == MEASURE_ERRORS)
        return json_pack("{sI}", "count", (json_int_t)fmin(fmax(counter->change, 0), MOST_ERRORS));
    return json_pack("{sf sf}", "seconds", thousandths(counter->change), "share",
                     fmin(counter->change / counter->seconds, 1));
}

/* What was seen, with the time in which nothing could be. */
static json_t *with_gaps(const json_t *seen, const char *key, const struct gaps *gaps,
                         double seconds, double *measured)
{
    json_t *report = json_deep_copy(seen);
    double gap = gaps_seconds(gaps, seconds);

    json_object_set_new(report, key, json_real(thousandths(gap)));
    *measured = seconds - gap;
    return report;
}

static void add_share(json_t *measure, double measured, double seconds)
{
    json_object_set_new(measure, "measured_share",
                        json_real(thousandths(fmin(measured / seconds, 1))));
}

/* NULL if it was never measured. */
static json_t *report_row(const struct usage *usage, size_t index, double seconds, double *measured)
{
    const struct usage_row *row = &usage->rows[index];
    const struct observations *observations = &usage->observations;

    *measured = row->gauge.seconds + row->counter.seconds;
    switch (measures[index].kind) {
    case MEASURE_ENERGY:
        return report_energy(usage, seconds, measured);
    case MEASURE_ERRORS:
    case MEASURE_THROTTLING:
        return report_counter(&row->counter, measures[index].kind);
    case MEASURE_PROCESSES:
        return row->gauge.seen ? json_deep_copy(observations->processes) : NULL;
    case MEASURE_XIDS:
        return usage->xid_gaps.has_watched ||
                       json_integer_value(json_object_get(observations->xids, "count")) > 0
                   ? with_gaps(observations->xids, "unwatched_seconds", &usage->xid_gaps, seconds,
                               measured)
                   : NULL;
    default:
        return report_gauge(&row->gauge);
    }
}

static json_t *report_absence(const struct usage *usage, size_t index)
{
    const struct reason *why = usage->rows[index].why;

    /* Power would have stood in for the counter. */
    if (index == ROW_ENERGY && (why == NULL || why->status == STATUS_UNSUPPORTED))
        why = usage->rows[ROW_POWER].why;
    if (usage->uuid[0] == '\0')
        why = reason_of(STATUS_PENDING, "the GPU has not answered since the engine started");
    else if (!usage->attached)
        why = reason_of(STATUS_GPU_LOST, "the engine has not seen this GPU");
    else if (why == NULL || why->status == STATUS_PENDING)
        why = reason_of(STATUS_PENDING, "the job has been too short to measure it");
    return json_pack("{ss so}", "status", status_name(why->status), "text", json_text(why->text));
}

static json_t *report_health(const struct usage *usage, double seconds)
{
    double judged;

    if (!usage->health_gaps.has_watched && member_is(usage->observations.health, "level", "well"))
        return json_null();
    json_t *health = with_gaps(usage->observations.health, "unknown_seconds", &usage->health_gaps,
                               seconds, &judged);
    add_share(health, judged, seconds);
    return health;
}

json_t *usage_report(const struct usage *usage, double seconds)
{
    json_t *missing = json_object();
    json_t *report = json_pack(
        "{so ss so so}", "gpu", usage->id >= 0 ? json_integer(usage->id) : json_null(), "uuid",
        usage->uuid, "name", json_text(usage->name), "health", report_health(usage, seconds));

    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        double measured;
        json_t *row = report_row(usage, i, seconds, &measured);
        if (row != NULL)
            add_share(row, measured, seconds);
        else
            json_object_set_new(missing, measures[i].key, report_absence(usage, i));
        json_object_set_new(report, measures[i].key, row != NULL ? row : json_null());
    }
    json_object_set_new(report, "missing", missing);
    return report;
}

json_t *usage_report_awaited(unsigned id, const struct job_clock *clock, double seconds)
{
    struct usage usage;

    usage_restore(&usage, NULL, clock);
    usage.id = (int)id;
    json_t *report = usage_report(&usage, seconds);
    usage_clear(&usage);
    return report;
}
