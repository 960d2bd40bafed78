#include "services/jobs/saved.h"

#include "codec/documents.h"
#include "codec/job.h"
#include "services/jobs/job_name.h"

#include <math.h>

/* clang-format off */
#define NUMBER(parent, field) {VALUE(struct parent, field), .omit = true}

static const struct schema gauge_schema = SCHEMA(
    NUMBER(gauge_tally, sum), NUMBER(gauge_tally, seconds), NUMBER(gauge_tally, min),
    NUMBER(gauge_tally, max), NUMBER(gauge_tally, last));
static const struct schema counter_schema = SCHEMA(
    NUMBER(counter_tally, change), NUMBER(counter_tally, seconds), NUMBER(counter_tally, last),
    NUMBER(counter_tally, last_at), {VALUE(struct counter_tally, joined)});
static const struct schema energy_schema = SCHEMA(
    NUMBER(energy_tally, power_sum), NUMBER(energy_tally, power_seconds),
    NUMBER(energy_tally, overlap_sum), NUMBER(energy_tally, overlap_seconds));
static const struct schema gaps_schema = SCHEMA(
    NUMBER(gaps, seconds), {VALUE(struct gaps, has_watched)});
static const struct schema xid_total_schema = SCHEMA(
    NUMBER(xid_tally, code), NUMBER(xid_tally, total));

static const struct schema usage_schema = SCHEMA(
    {VALUE(struct saved_usage, of.uuid), .required = true, .verbatim = true},
    {VALUE(struct saved_usage, name)},
    {VALUE(struct saved_usage, gpu), .omit = true, .min = -1, .max = MAX_GPUS - 1},
    {BY_MEASURE(struct saved_usage, gauges, gauge_schema)},
    {BY_MEASURE(struct saved_usage, counters, counter_schema)},
    {POINTER(struct saved_usage, energy, energy_schema)},
    {POINTER(struct saved_usage, processes, job_processes_schema)},
    {POINTER(struct saved_usage, xids, job_xids_schema)},
    {POINTER(struct saved_usage, health, job_health_schema)},
    {OBJECTS(struct saved_usage, findings, job_finding_schema), .omit = true, .most = FINDING_KINDS},
    {OBJECTS(struct saved_usage, xid_place, xid_total_schema), .most = XID_PLACE_MAX_CODES},
    {POINTER(struct saved_usage, xid_gaps, gaps_schema)},
    {POINTER(struct saved_usage, health_gaps, gaps_schema)});
static const struct schema instance_schema = SCHEMA(
    {MERGED(struct saved_usage, of, lasting_name_schema)},
    {VALUE(struct saved_usage, entity), .omit = true, .max = INT32_MAX},
    {VALUE(struct saved_usage, in_group)},
    {.name = "usage", .type = &type_object, .schema = &usage_schema, .holding = HELD_MERGED});

static const struct schema running_schema = SCHEMA(
    NUMBER(saved_job, started_ns),
    {VALUE(struct saved_job, boot_id), .verbatim = true},
    NUMBER(saved_job, origin_ns),
    NUMBER(saved_job, elapsed_ns),
    {VALUE(struct saved_job, interval_ms), .omit = true, .max = LONGEST_SAVED_INTERVAL_MS},
    NUMBER(saved_job, engine_restarts),
    {VALUE(struct saved_job, simulated)},
    {OBJECTS(struct saved_job, gpus, usage_schema), .required = true, .most = MAX_GPUS},
    {OBJECTS(struct saved_job, instances, instance_schema), .omit = true, .most = MAX_JOB_INSTANCES},
    {VALUES(struct saved_job, awaited), .omit = true, .max = MAX_GPUS - 1},
    NUMBER(saved_job, no_engine_seconds));

static const struct schema finished_schema = SCHEMA(
    {VALUES(struct saved_finished, pids)}, NUMBER(saved_finished, kept_since));

static const struct schema clock_schema = SCHEMA(
    {VALUE(struct saved_clock, boot_id), .verbatim = true},
    NUMBER(saved_clock, earlier_boots_seconds), NUMBER(saved_clock, seconds));
/* clang-format on */

static bool is_job_key(const char *key, const void *body)
{
    struct job_name name;
    struct refusal ignored;

    (void)body;
    return job_name_parse(key, &name) && check_name(name.id, "", MAX_JOB_ID_BYTES, &ignored);
}

static bool is_between(double mean, double min, double max)
{
    double rounding = 1e-6 * fmax(fabs(min), fabs(max));

    return mean >= min - rounding && mean <= max + rounding;
}

static bool has_possible_sums(const struct saved_usage *usage)
{
    for (size_t row = 0; row < MEASURE_ROWS; row++) {
        const struct gauge_tally *gauge = usage->gauges[row];
        if (gauge != NULL &&
            !is_between(gauge->seconds > 0 ? gauge->sum / gauge->seconds : gauge->min, gauge->min,
                        gauge->max))
            return false;
    }
    return true;
}

static bool is_running_job(const char *key, const void *body)
{
    const struct saved_job *job = body;
    bool sound = is_job_key(key, body);

    FOR_EACH(gpu, job->gpus)
        sound = sound && has_possible_sums(gpu);
    FOR_EACH(instance, job->instances)
        sound = sound && has_possible_sums(instance) && is_mig_kind(instance->of.kind);
    return sound;
}

static bool have_possible_means(const doc_usages *usages)
{
    FOR_EACH(usage, *usages) {
        for (size_t row = 0; row < MEASURE_ROWS; row++) {
            const struct doc_measure *measure = usage->measures[row];
            enum measure_kind kind = measures[row].kind;
            if (measure != NULL && (kind == MEASURE_GAUGE || kind == MEASURE_PROFILING) &&
                !is_between(measure->gauge.mean, measure->gauge.min, measure->gauge.max))
                return false;
        }
    }
    return true;
}

static bool is_report(const char *key, const void *body)
{
    const struct doc_job *report = body;

    (void)key;
    return have_possible_means(&report->gpus) && have_possible_means(&report->instances);
}

/* Finished jobs have no limit here, since those beyond theirs expire. */
const struct record_kind finished_kind = {"finished_job", &finished_schema,
                                          sizeof(struct saved_finished), is_job_key,
                                          .lost_as = &finished_kind};
const struct record_kind running_kind = {
    "running_job",  &running_schema,           sizeof(struct saved_job),
    is_running_job, .limit = MAX_RUNNING_JOBS, .lost_as = &finished_kind};
const struct record_kind report_kind = {"report", &job_schema, sizeof(struct doc_job), is_report,
                                        .is_fetched = true};
const struct record_kind clock_kind = {"clock", &clock_schema, .size = sizeof(struct saved_clock)};
