#include "services/jobs/usage.h"

#include "base/clock.h"

#include <math.h>

#define WINDOW_SLACK_NS (20 * MS)

static double job_time(const struct job_clock *clock, int64_t at_ns)
{
    return to_seconds(at_ns - clock->origin_ns);
}

static double longest_gap(const struct job_clock *clock)
{
    return to_seconds(reading_lifetime_ns(clock->interval_ns));
}

static void note_missing(struct usage_row *row, const struct reason *why)
{
    row->gauge.joined = false;
    if (row->why == NULL || why->status != STATUS_PENDING)
        row->why = why;
}

static void take_reading(struct usage *usage, size_t index, const struct gpu *gpu,
                         const struct cell *cell, const struct job_clock *clock)
{
    const struct measure *measure = &measures[index];
    struct usage_row *row = &usage->rows[index];
    double value = reading_number(cell_field(cell), cell_latest(cell)) * measure->scale;
    double at = job_time(clock, cell_latest(cell)->at_ns);

    row->taken_ns = cell_latest(cell)->at_ns;
    if (index == ROW_POWER || index == ROW_ENERGY)
        usage->last_at = fmax(usage->last_at, at);
    if (measure->kind == MEASURE_ENERGY)
        energy_tally_sample(&usage->energy, &usage->rows[ROW_POWER].gauge, value, at);
    else if (measure->kind == MEASURE_ERRORS || measure->kind == MEASURE_THROTTLING)
        counter_tally_sample(&row->counter, value, at, INFINITY);
    else
        gauge_tally_sample(&row->gauge, value, at, longest_gap(clock));
    if (measure->kind == MEASURE_PROCESSES)
        observations_note_processes(&usage->observations, &gpu->processes, at);
}

static void take_window(struct usage_row *row, const struct cell *cell,
                        const struct job_clock *clock)
{
    double seconds = cell_totals(cell).seconds - row->totals.seconds;
    int64_t available_ns = cell_latest(cell)->at_ns - clock->watched_ns + WINDOW_SLACK_NS;
    /* A first window may reach back to before the job. Sampled ones have holes, which hide that. */
    bool straddles = row->taken_ns == 0 && (source_rows[cell_source(cell)].takes_counters ||
                                            seconds > to_seconds(available_ns));

    if (seconds > 0 && !straddles)
        gauge_tally_window(&row->gauge, (cell_totals(cell).sum - row->totals.sum) / seconds,
                           seconds);
    if (seconds > 0)
        row->taken_ns = cell_latest(cell)->at_ns;
    row->totals = cell_totals(cell);
}

static const struct reason *why_absent(const struct cell *cell)
{
    static const struct reason unsampled = FIXED_REASON(
        STATUS_UNSUPPORTED, LAYER_ENGINE,
        "it needs counter sampling, which a job never starts; put the field in the counters file");

    return source_rows[cell_source(cell)].takes_counters && !cell_is_watched(cell) &&
                   !cell_is_refused(cell)
               ? &unsampled
               : cell_latest(cell)->why;
}

static void observe_row(struct usage *usage, size_t index, const struct gpu *gpu,
                        const struct cell *cell, const struct job_clock *clock)
{
    struct usage_row *row = &usage->rows[index];
    const struct reason *why = why_absent(cell);

    if (why != NULL)
        note_missing(row, why);
    else if (measures[index].kind == MEASURE_PROFILING)
        take_window(row, cell, clock);
    else if (cell_valid_since(cell, max_i64(row->taken_ns, clock->watched_ns) + 1) != NULL)
        take_reading(usage, index, gpu, cell, clock);
}

struct xid_news {
    struct usage *usage;
    double at;
    bool any;
};

static void take_xids(void *context, unsigned code, uint64_t count)
{
    struct xid_news *news = context;

    observations_note_xids(&news->usage->observations, code, count, news->at);
    news->any = true;
}

static bool observe_xids(struct usage *usage, const struct gpu *gpu, const struct view *view,
                         double at)
{
    struct xid_news news = {usage, at, false};
    bool sees = health_sees_xids(gpu);
    const struct reason *why = sees ? NULL : gpu_read(gpu, view_at(view, ROW_XIDS)).why;

    if (why != NULL)
        note_missing(&usage->rows[ROW_XIDS], why);
    gaps_note(&usage->xid_gaps, sees, at);
    xid_place_advance(&usage->xid_place, health_xids(gpu), clock_now_ns(), take_xids, &news);
    if (health_has_all_xids(gpu))
        xid_place_expect_no_repeats(&usage->xid_place);
    return news.any;
}

void usage_pass_xids(struct usage *usage, const struct gpu *gpu)
{
    xid_place_advance(&usage->xid_place, health_xids(gpu), clock_now_ns(), NULL, NULL);
}

static void judge(struct usage *usage, const struct gpu *gpu, double at)
{
    struct health_report health;

    usage->wants_verdict = false;
    health_of_gpu(gpu, &health);
    observations_note_health(&usage->observations, &health, at);
    gaps_note(&usage->health_gaps, health.level != HEALTH_UNKNOWN && health.why_unknown == NULL,
              at);
}

static void attach(struct usage *usage, const struct gpu *gpu, const struct view *view)
{
    TEXT_COPY(usage->name, gpu->monitor.identity.name);
    for (size_t i = 0; i < MEASURE_ROWS; i++)
        usage->rows[i].totals = cell_totals(entry_cell(view_at(view, i)));
    usage->id = (int)gpu->id;
    usage->attached = true;
}

bool usage_observe(struct usage *usage, const struct gpu *gpu, const struct view *view,
                   const struct job_clock *clock)
{
    double at = job_time(clock, clock_now_ns()), sampled_at = usage->last_at;

    if (!usage->attached)
        attach(usage, gpu, view);
    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        if (i != ROW_XIDS)
            observe_row(usage, i, gpu, entry_cell(view_at(view, i)), clock);
    }

    bool had_xid = observe_xids(usage, gpu, view, at);
    /* Many jobs may share a GPU, so one that is steadily known is not judged in every turn. */
    bool is_steady = usage->health_gaps.watching && usage->xid_gaps.watching &&
                     gpu_source_is_up(gpu, SOURCE_NVML);
    if (had_xid || usage->wants_verdict || !is_steady || usage->last_at > sampled_at ||
        at - usage->health_gaps.last_at >= 1)
        judge(usage, gpu, at);
    return had_xid;
}

void usage_note_absence(struct usage *usage, const struct job_clock *clock)
{
    double at = job_time(clock, clock_now_ns());

    gaps_note(&usage->health_gaps, false, at);
    gaps_note(&usage->xid_gaps, false, at);
}
