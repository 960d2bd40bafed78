/* One GPU's or instance's part of a job's report. It is public: see docs/guides/jobs.md. */
#include "services/jobs/usage.h"

#include <math.h>

#define MOST_ERRORS 0x1p61 /* that a stored integer can take */

static double thousandths(double value)
{
    return round(value * 1000) / 1000;
}

static double share_of(double measured, double seconds)
{
    return thousandths(fmin(measured / seconds, 1));
}

/* Sets *measured to the time that it covers. False if it was never measured. */
static bool report_row(const struct usage *usage, size_t index, double seconds, struct arena *arena,
                       struct doc_measure *out, double *measured)
{
    const struct gauge_tally gauge = usage_row_gauge(&usage->rows[index]);
    const struct counter_tally *counter = &usage->rows[index].counter;

    *measured = gauge.seconds + counter->seconds;
    switch (measures[index].kind) {
    case MEASURE_ENERGY: {
        struct energy_total total =
            energy_tally_total(&usage->energy, &usage->rows[ROW_POWER].gauge);
        *measured = total.counter_seconds + total.integrated_seconds;
        out->energy.joules = thousandths(total.joules);
        out->energy.counter_seconds = thousandths(total.counter_seconds);
        out->energy.integrated_seconds = thousandths(total.integrated_seconds);
        out->energy.unaccounted_seconds = thousandths(fmax(seconds - *measured, 0));
        return *measured > 0;
    }
    case MEASURE_ERRORS:
        out->errors.count = (int64_t)fmin(fmax(counter->change, 0), MOST_ERRORS);
        return counter->seconds > 0;
    case MEASURE_THROTTLING:
        out->throttling.seconds = thousandths(counter->change);
        out->throttling.share =
            counter->seconds > 0 ? fmin(counter->change / counter->seconds, 1) : 0;
        return counter->seconds > 0;
    case MEASURE_PROCESSES:
        out->processes = job_processes_copy(&usage->observations.processes, arena);
        return gauge.seen;
    case MEASURE_XIDS: {
        double gap = gaps_seconds(&usage->xid_gaps, seconds);
        *measured = seconds - gap;
        out->xids = job_xids_copy(&usage->observations.xids, arena);
        out->xids.unwatched_seconds = real_if(true, thousandths(gap));
        return usage->xid_gaps.has_watched || out->xids.count > 0;
    }
    default:
        out->gauge.mean = gauge_tally_mean(&gauge);
        out->gauge.min = gauge.min;
        out->gauge.max = gauge.max;
        return gauge.seen;
    }
}

static const struct reason *why_missing(const struct usage *usage, size_t index)
{
    const struct reason *why = usage->rows[index].why;

    /* Power would have stood in for the counter. */
    if (index == ROW_ENERGY && (why == NULL || why->status == STATUS_UNSUPPORTED))
        why = usage->rows[ROW_POWER].why;
    if (usage->of.uuid[0] == '\0')
        return reason_of(STATUS_PENDING, "the GPU has not answered since the engine started");
    if (!usage->has_been_seen)
        return reason_of(STATUS_GPU_LOST, "the engine has not seen this %s",
                         entity_kind_row(usage->of.kind)->noun);
    if (why == NULL || why->status == STATUS_PENDING)
        return reason_of(STATUS_PENDING, "the job has been too short to measure it");
    return why;
}

static struct doc_job_health *report_health(const struct usage *usage, double seconds,
                                            struct arena *arena)
{
    double gap = gaps_seconds(&usage->health_gaps, seconds);

    if (!usage->health_gaps.has_watched && usage->observations.health.level == HEALTH_WELL)
        return NULL;
    struct doc_job_health *health = arena_alloc(arena, 1, sizeof(*health));
    *health = job_health_copy(&usage->observations.health, arena);
    health->unknown_seconds = real_if(true, thousandths(gap));
    health->measured_share = real_if(true, share_of(seconds - gap, seconds));
    return health;
}

struct doc_usage usage_report(const struct usage *usage, double seconds, struct arena *arena)
{
    struct doc_measure *values = arena_alloc(arena, MEASURE_ROWS, sizeof(*values));
    struct doc_usage doc = {.gpu = usage->gpu,
                            .uuid = arena_text(arena, usage->of.uuid),
                            .name = arena_text(arena, usage->name),
                            .health = report_health(usage, seconds, arena),
                            .findings = job_findings_copy(&usage->observations.findings, arena),
                            .kind = usage->of.kind,
                            .entity = usage->entity,
                            .in_group = usage->in_group};

    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        double measured;
        if (report_row(usage, i, seconds, arena, &values[i], &measured)) {
            doc.measures[i] = &values[i];
            values[i].measured_share = share_of(measured, seconds);
        } else {
            const struct reason *why = why_missing(usage, i);
            doc.missing[i] = arena_alloc(arena, 1, sizeof(struct doc_reason));
            *doc.missing[i] = (struct doc_reason){.status = why->status, .text = why->text};
        }
    }
    return doc;
}

struct doc_usage usage_report_awaited(unsigned id, double seconds, struct arena *arena)
{
    return usage_report(&(struct usage){.gpu = integer_if(true, id)}, seconds, arena);
}
