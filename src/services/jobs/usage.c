#include "services/jobs/usage.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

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

/* NVML's id of the GPU instance that the entity is, or is in. */
static int instance_of(const struct entity *entity)
{
    return entity->gpu->parent != NULL ? (int)entity->gpu->entity.number : XID_WHOLE_GPU;
}

/*
 * The job's own readings are the first since it last asked for one, and then one for each of its
 * intervals. Those that are made for other clients in between must not change its figures.
 */
static const struct reading *new_own_reading(const struct usage_row *row,
                                             const struct view_entry *entry, int64_t asked_ns)
{
    if (row->taken_ns < asked_ns)
        return cell_valid_since(entry_cell(entry), asked_ns);
    const struct reading *reading = entry_reading(entry);
    return reading->status == STATUS_OK && reading->at_ns > row->taken_ns ? reading : NULL;
}

static void take_reading(struct usage *usage, size_t index, const struct entity *entity,
                         double value, const struct job_clock *clock)
{
    enum measure_kind kind = measures[index].kind;
    struct usage_row *row = &usage->rows[index];
    double at = job_time(clock, row->taken_ns);

    if (index == ROW_POWER || index == ROW_ENERGY || usage->of.kind != ENTITY_GPU)
        usage->last_at = fmax(usage->last_at, at);
    if (kind == MEASURE_ENERGY)
        energy_tally_sample(&usage->energy, &usage->rows[ROW_POWER].gauge, value, at);
    else if (kind == MEASURE_ERRORS || kind == MEASURE_THROTTLING)
        counter_tally_sample(&row->counter, value, at, INFINITY);
    else
        gauge_tally_sample(&row->gauge, value, at, longest_gap(clock));
    if (kind == MEASURE_PROCESSES)
        observations_note_processes(&usage->observations, &gpu_physical(entity->gpu)->processes,
                                    instance_of(entity), at);
}

struct gauge_tally usage_row_gauge(const struct usage_row *row)
{
    struct gauge_tally gauge = row->gauge;

    if (row->open.seconds > 0)
        gauge_tally_window(&gauge, row->open.sum / row->open.seconds, row->open.seconds);
    return gauge;
}

/* Other clients may cut the job's interval into windows, which are joined again here. */
static void take_window(struct usage_row *row, const struct cell *cell, bool ends_interval,
                        const struct job_clock *clock)
{
    struct totals totals = cell_totals(cell);
    double seconds = totals.seconds - row->totals.seconds;
    int64_t available_ns = cell_latest(cell)->at_ns - clock->watched_ns + WINDOW_SLACK_NS;
    /* A first window may reach back to before the job. Sampled ones have holes, which hide that. */
    bool straddles = !row->has_had_window && (source_rows[cell_source(cell)].takes_counters ||
                                              seconds > to_seconds(available_ns));

    if (seconds > 0 && !straddles) {
        row->open.sum += totals.sum - row->totals.sum;
        row->open.seconds += seconds;
    }
    row->has_had_window |= seconds > 0;
    row->totals = totals;
    if (ends_interval) {
        row->gauge = usage_row_gauge(row);
        row->open = (struct totals){0};
    }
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

static void observe_row(struct usage *usage, size_t index, const struct entity *entity,
                        const struct view_entry *entry, int64_t asked_ns,
                        const struct job_clock *clock)
{
    struct usage_row *row = &usage->rows[index];
    const struct reason *why = why_absent(entry_cell(entry));

    if (why != NULL) {
        note_missing(row, why);
        return;
    }
    const struct reading *own = new_own_reading(row, entry, asked_ns);
    if (own != NULL)
        row->taken_ns = own->at_ns;
    if (measures[index].kind == MEASURE_PROFILING)
        take_window(row, entry_cell(entry), own != NULL, clock);
    else if (own != NULL)
        take_reading(usage, index, entity,
                     reading_number(entry_field(entry), own) * measures[index].scale, clock);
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

static bool observe_xids(struct usage *usage, const struct entity *entity, const struct view *view,
                         double at)
{
    struct xid_news news = {usage, at, false};
    const struct gpu *gpu = entity->gpu;
    bool sees = health_sees_xids(gpu);
    const struct reason *why = sees ? NULL : entry_reading(view_at(view, ROW_XIDS))->why;

    if (why != NULL)
        note_missing(&usage->rows[ROW_XIDS], why);
    gaps_note(&usage->xid_gaps, sees, at);
    xid_place_advance(&usage->xid_place, health_xids(gpu), instance_of(entity), clock_now_ns(),
                      take_xids, &news);
    if (health_has_all_xids(gpu))
        xid_place_expect_no_repeats(&usage->xid_place);
    return news.any;
}

void usage_pass_xids(struct usage *usage, const struct entity *entity)
{
    xid_place_advance(&usage->xid_place, health_xids(entity->gpu), instance_of(entity),
                      clock_now_ns(), NULL, NULL);
}

static void judge(struct usage *usage, const struct entity *entity, double at)
{
    struct health_report health;

    usage->wants_verdict = false;
    health_of_entity(entity, &health);
    observations_note_health(&usage->observations, &health, at);
    observations_note_findings(&usage->observations, entity->gpu, at);
    gaps_note(&usage->health_gaps, health.level != HEALTH_UNKNOWN && health.why_unknown == NULL,
              at);
}

/* NULL if the measure is the entity's own. The driver puts processes and Xids in GPU instances. */
static const struct reason *why_shared(const struct entity *entity, size_t index)
{
    const struct entity *owner = index == ROW_PROCESSES || index == ROW_XIDS
                                     ? entity
                                     : entity_owner(entity, measure_field(&measures[index]));

    if (owner->ref.kind == ENTITY_COMPUTE_INSTANCE &&
        strcmp(entity_profile(owner), entity_profile(owner->parent)) != 0)
        owner = owner->parent; /* it has only some of the SMs */
    return owner == entity ? NULL
                           : reason_of(STATUS_UNSUPPORTED, "only the whole %s has a value",
                                       entity_kind_row(owner->ref.kind)->noun);
}

static void attach(struct usage *usage, const struct entity *entity, const struct view *view)
{
    if (usage->of.kind == ENTITY_GPU)
        TEXT_COPY(usage->name, entity->gpu->monitor.identity.name);
    else if (usage->has_been_seen)
        usage_pass_xids(usage, entity); /* another instance may have had its id meanwhile */
    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        struct usage_row *row = &usage->rows[i];
        const struct reason *why = why_shared(entity, i);
        row->totals = cell_totals(entry_cell(view_at(view, i)));
        row->gauge.joined = false;
        row->is_shared = why != NULL;
        if (why != NULL)
            row->why = why;
    }
    usage->has_been_seen = usage->is_attached = true;
}

bool usage_observe(struct usage *usage, const struct entity *entity,
                   const struct member_watch *watch, const struct job_clock *clock)
{
    const struct watch *current = member_watch_current(watch);
    const struct view *view = entity != NULL ? watch_view(current, entity->gpu) : NULL;
    double at = job_time(clock, clock_now_ns()), sampled_at = usage->last_at;

    usage->is_attached &= entity != NULL;
    if (view == NULL) {
        gaps_note(&usage->health_gaps, false, at);
        gaps_note(&usage->xid_gaps, false, at);
        return false;
    }
    struct gpu *gpu = gpu_physical(entity->gpu);
    if (!usage->is_attached)
        attach(usage, entity, view);
    usage->gpu = integer_if(true, gpu->id);
    usage->entity = integer_if(true, entity->ref.id);
    for (size_t i = 0; i < MEASURE_ROWS; i++) {
        /* The list of processes is read for the whole GPU, and says where each one runs. */
        const struct view *source = i == ROW_PROCESSES ? watch_view(current, gpu) : view;
        if (i != ROW_XIDS && !usage->rows[i].is_shared)
            observe_row(usage, i, entity, view_at(source, i), member_watch_refreshed_ns(watch),
                        clock);
    }

    bool has_xids = !usage->rows[ROW_XIDS].is_shared;
    bool had_xid = has_xids && observe_xids(usage, entity, view, at);
    /* Many jobs may share a GPU, so one that is steadily known is not judged in every turn. */
    bool is_steady = usage->health_gaps.watching && (usage->xid_gaps.watching || !has_xids) &&
                     gpu_source_is_up(gpu, SOURCE_NVML);
    if (had_xid || usage->wants_verdict || !is_steady || usage->last_at > sampled_at ||
        at - usage->health_gaps.last_at >= 1)
        judge(usage, entity, at);
    return had_xid;
}
