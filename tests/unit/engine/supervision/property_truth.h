/* Every published reading is true and fresh, and every missing one has a reason. */
#pragma once

#include "model_run.h"

#define TOLERANCE 0.02
#define CHECK_NS (4 * SECOND) /* from the first doubt to a fresh session */
#define SAME_SECONDS 1e-6
/* From the end of what was measured to its being believed: a GPM probe, a sample, a new set. */
#define DELIVERY_NS (500 * MS)

static const uint16_t watched_ids[] = {FIELD_GRAPHICS, FIELD_SM, FIELD_TENSOR, FIELD_TEMPERATURE};

static inline void stretch_add(struct stretch *to, const struct stretch *more)
{
    to->from_ns = to->seconds > 0 ? min_i64(to->from_ns, more->from_ns) : more->from_ns;
    to->to_ns = max_i64(to->to_ns, more->to_ns);
    to->sum += more->sum;
    to->seconds += more->seconds;
    if (more->blind != BLIND_NOWHERE)
        to->blind = more->blind;
}

static inline bool utilisation_is(const struct run *run, int64_t low, int64_t high)
{
    const struct reading *reading = &store_find(run->monitor.store, FIELD_GPU_UTIL)->latest;

    return reading->status == STATUS_OK && run->now_ns - reading->at_ns <= 2500 * MS &&
           reading->value.integer >= low && reading->value.integer <= high;
}

/* A reading that is merely old is no excuse: the next can be waited for. */
static inline bool utilisation_cannot_be_had(const struct run *run)
{
    const struct lane *device = &run->monitor.lanes[SOURCE_NVML];

    return store_find(run->monitor.store, FIELD_GPU_UTIL)->latest.status != STATUS_OK ||
           device->failure != NULL ||
           (device->phase != LANE_READY && device->phase != LANE_COLLECTING);
}

/* Why a frozen window that is believed now could not have been told from a true one. */
static inline enum blind_spot blind_spot_now(const struct run *run)
{
    const struct model_lane *lane = &run->lanes[run->schedule.source];
    const struct fault *freeze = lane->window.freeze;
    const struct load *load = &run->schedule.load;

    if (freeze == NULL || freeze->end_ns < lane->window.seen_ns)
        return lane->reply.evidence.flat && run->flat_idle_session_ns != lane->opened_ns
                   ? BLIND_NOWHERE
                   : BLIND_THAWED;
    if (freeze->kind == FAULT_FROZEN)
        return run->flat_idle_session_ns == lane->opened_ns && utilisation_is(run, 0, 4)
                   ? BLIND_FRESH_AND_IDLE
                   : BLIND_NOWHERE;
    if (freeze->start_ns <= lane->first_seen_ns ||
        (run->busy_session_ns == lane->opened_ns && run->worked_ns < lane->opened_ns))
        return BLIND_ENGINES_FRESH;
    bool rested = run->worked_ns != run->replied_ns && lane->window.to_ns > lane->window.from_ns;
    if (utilisation_is(run, 0, rested ? 9 : 49) ||
        (!utilisation_is(run, 0, 100) && utilisation_cannot_be_had(run)))
        return BLIND_ENGINES_QUIET;
    int64_t since_ns = max_i64(lane->opened_ns - CHECK_NS, run->worked_ns - DELIVERY_NS);
    bool copying = load_has(load, LOAD_TINY_COPIES, since_ns, run->now_ns) ||
                   lane->reply.evidence.link_bytes_per_s >= 1e9;
    return copying ? BLIND_ENGINES_COPYING : BLIND_NOWHERE;
}

static inline void truth_before_reply(struct run *run, enum source source)
{
    const struct model_lane *lane = &run->lanes[source];
    const struct window *window = &lane->window;

    if (source == run->schedule.source)
        run->replied_ns = run->now_ns;
    for (size_t i = 0; i < lane->reply.count; i++) {
        const struct measurement *measurement = &lane->reply.measurements[i];
        if (source == SOURCE_NVML || measurement->seconds == 0)
            continue;
        enum channel channel = channel_of(measurement->field_id);
        struct field_truth *truth = &run->fields[channel];
        size_t at = truth->unjudged_count++ % MAX_UNJUDGED;
        truth->frozen[at] = window->frozen;
        if (channel != TENSOR && measurement->value.real >= 0.001)
            run->worked_ns = run->now_ns;
        truth->unjudged[at] =
            (struct stretch){load_sum(&run->schedule.load, channel, window->from_ns, window->to_ns),
                             measurement->seconds, window->from_ns, window->to_ns, BLIND_NOWHERE};
    }
    if (!lane->reply.evidence.present || window->seen_ns > lane->first_seen_ns)
        return;
    if (utilisation_is(run, 10, 100))
        run->busy_session_ns = lane->opened_ns;
    if (lane->reply.evidence.flat && utilisation_is(run, 0, 4))
        run->flat_idle_session_ns = lane->opened_ns;
}

/* `from_seconds` is the cell's measured time before the window. */
static inline void give_to_watchers(struct run *run, enum channel channel,
                                    const struct stretch *window, double from_seconds)
{
    for (size_t i = 0; i < MAX_WATCHERS; i++) {
        struct entry_truth *truth = &run->entries[i][channel];
        double start_seconds = run->views[i] != NULL ? run->views[i]->entries[channel].start.seconds
                                                     : truth->start_seconds;
        bool is_after_end =
            start_seconds != truth->start_seconds && from_seconds > start_seconds - SAME_SECONDS;
        stretch_add(is_after_end ? &truth->next : &truth->interval, window);
    }
}

/* The time that a cell has gained must be that of the last few windows; their truth is known. */
static inline void follow_totals(struct run *run, enum channel channel, const struct cell *cell)
{
    struct field_truth *truth = &run->fields[channel];
    double gained = cell->totals.seconds - truth->totals.seconds;

    if (gained < 0 || cell->totals.sum < truth->totals.sum)
        violate(run, "totals went back");
    truth->totals = cell->totals;
    if (gained <= 0)
        return;
    truth->latest = (struct stretch){0};
    while (truth->unjudged_count > 0 && truth->latest.seconds < gained - SAME_SECONDS) {
        size_t at = --truth->unjudged_count % MAX_UNJUDGED;
        if (truth->frozen[at])
            truth->unjudged[at].blind = blind_spot_now(run);
        stretch_add(&truth->latest, &truth->unjudged[at]);
        give_to_watchers(run, channel, &truth->unjudged[at],
                         cell->totals.seconds - truth->latest.seconds);
    }
    truth->unjudged_count = 0;
    if (fabs(truth->latest.seconds - gained) > SAME_SECONDS)
        violate(run, "believed time that was not just measured: %.3f s", gained);
}

/* Three intervals and at least a second; in rotation, at least two rounds of the sets. */
static inline int64_t lifetime_ns(const struct run *run, const struct view_entry *entry)
{
    int64_t sets = entry->reading.source == SOURCE_PM ? run->monitor.pm.set_count : 1;
    int64_t turn_ns = max_i64(entry->view->interval_ns / (2 * max_i64(sets, 1)), 300 * MS);

    return max_i64(3 * entry->view->interval_ns,
                   sets > 1 ? 2 * sets * (turn_ns + 250 * MS) : SECOND);
}

static inline void check_new_mean(struct run *run, const struct view_entry *entry,
                                  const struct stretch *truth)
{
    double mean = truth->sum / truth->seconds;

    TRACE(run, "  field %u reads %.3f; truly %.3f from %.3f to %.3f, blind spot %d",
          entry->cell->field->id, entry->reading.value.real, mean, to_seconds(truth->from_ns),
          to_seconds(truth->to_ns), truth->blind);
    run->statistics->readings++;
    if (fabs(entry->reading.value.real - mean) <= TOLERANCE)
        return;
    run->statistics->excused[truth->blind]++;
    if (truth->blind == BLIND_NOWHERE)
        violate(run, "false value: %.3f for %.3f", entry->reading.value.real, mean);
}

static inline void check_mean(struct run *run, const struct view_entry *entry,
                              struct entry_truth *truth, const struct stretch *latest)
{
    bool interval_ended = entry->start.seconds != truth->start_seconds;

    if (entry->reading.status == STATUS_OK && entry->reading.at_ns != truth->at_ns) {
        const struct stretch *behind = interval_ended ? &truth->interval : latest;
        check_new_mean(run, entry, behind);
        truth->at_ns = entry->reading.at_ns;
        truth->measured_ns = behind->to_ns;
    }
    if (interval_ended) {
        truth->interval = truth->next;
        truth->next = (struct stretch){0};
    }
    truth->start_seconds = entry->start.seconds;
}

static inline void check_entry(struct run *run, const struct view_entry *entry, int64_t measured_ns)
{
    const struct reading *reading = &entry->reading;
    enum hold hold = run->monitor.hold;

    if (reading->status != STATUS_OK) {
        if (reading->why == NULL || reading->why->status != reading->status ||
            reading->why->text[0] == '\0')
            violate(run, "missing with no reason");
    } else if (hold == HOLD_RELEASED || (hold == HOLD_PAUSED && reading->source != SOURCE_NVML)) {
        violate(run, "a reading while paused or released");
    } else if (run->now_ns - reading->at_ns >= lifetime_ns(run, entry)) {
        violate(run, "a reading outlived its lifetime");
    } else if (reading->at_ns - measured_ns > DELIVERY_NS) {
        violate(run, "an old measurement was stamped as new: %.3f s",
                to_seconds(reading->at_ns - measured_ns));
    }
}

/* Call after each step that can change the store. */
static inline void truth_follow(struct run *run)
{
    for (enum channel channel = 0; channel < ENGINE_CHANNELS; channel++) {
        follow_totals(run, channel, run->views[0]->entries[channel].cell);
        for (size_t i = 0; i < MAX_WATCHERS && (i == 0 || run->views[i] != NULL); i++)
            check_mean(run, &run->views[i]->entries[channel], &run->entries[i][channel],
                       &run->fields[channel].latest);
    }
}

/* Checks what a scrape would see now, and returns whether it has every value. */
static inline bool truth_check_views(struct run *run)
{
    bool complete = true;

    for (size_t i = 0; i < MAX_WATCHERS && run->views[i] != NULL; i++) {
        for (size_t at = 0; at < run->views[i]->count; at++) {
            const struct view_entry *entry = &run->views[i]->entries[at];
            complete &= entry->reading.status == STATUS_OK;
            check_entry(run, entry,
                        at < ENGINE_CHANNELS ? run->entries[i][at].measured_ns
                                             : entry->reading.value.integer);
        }
    }
    return complete;
}
