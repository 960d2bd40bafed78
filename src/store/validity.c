/* Whether a reading is valid: which values are let in, and for how long each stands. */
#include "base/clock.h"
#include "model/fields/range.h"
#include "store/internal.h"

enum {
    LIFETIME_INTERVALS = 3
};

const struct reason impossible_value = FIXED_REASON(
    STATUS_IMPLAUSIBLE, LAYER_DRIVER, "the driver gave a value that cannot be true for this field");

static bool is_profiling(const struct field *field)
{
    return field->kind == KIND_MEAN || field->kind == KIND_CUMULATIVE;
}

/* The driver's placeholder for "no value" arrives as the largest. */
static bool are_possible(const struct running_totals *totals)
{
    for (size_t i = 0; i < ARRAY_LEN(totals->of); i++) {
        if (totals->of[i] < 0 || totals->of[i] == INT64_MAX)
            return false;
    }
    return true;
}

static const struct reason *refuse(struct cell *cell, const struct reason *why)
{
    cell->held = (struct totals){0};
    store_mark_missing(cell, why);
    return why;
}

/* Further looks may follow before the window is believed, and they are of the next interval. */
static void mark_interval_ends(struct cell *cell, bool is_first_held, int64_t at_ns)
{
    struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (is_first_held)
            entry->end_ns = 0;
        if (entry->end_ns != 0 || !entry->awaiting || entry->is_new)
            continue;
        entry->end = totals_add(cell->totals, cell->held);
        entry->end_ns = at_ns;
    }
}

static const struct reason *hold(struct cell *cell, double value, double seconds, int64_t at_ns)
{
    if (!mean_make_plausible(cell->field->limit, &value))
        return refuse(cell, &impossible_value);
    if (cell->field->kind == KIND_MEAN) {
        bool is_first = cell->held.seconds <= 0;
        cell->held = totals_add(cell->held, (struct totals){value * seconds, seconds});
        if (seconds > 0)
            mark_interval_ends(cell, is_first, at_ns);
    } else {
        cell->held_value = (int64_t)value;
        cell->held.seconds = seconds;
    }
    if (seconds > 0)
        cell->held_ns = at_ns;
    return NULL;
}

const struct reason *store_take(struct cell *cell, const struct measurement *measurement,
                                int64_t at_ns)
{
    if (measurement->why.status != STATUS_OK)
        return refuse(cell, reason_intern(&measurement->why));
    if (field_is_rate(cell->field) && !are_possible(&measurement->totals))
        return refuse(cell, &impossible_value);
    if (field_is_rate(cell->field))
        return store_put_totals(cell, &measurement->totals, at_ns);
    if (is_profiling(cell->field))
        return hold(cell, measurement->value.real, measurement->seconds, at_ns);
    if (!field_can_have(cell->field, measurement->value.real))
        return refuse(cell, &impossible_value);
    store_put(cell, &measurement->value, at_ns);
    return NULL;
}

int64_t reading_lifetime_ns(int64_t interval_ns)
{
    return max_i64(LIFETIME_INTERVALS * interval_ns, SECOND);
}

static int64_t expiry_ns(const struct view_entry *entry, const struct source_pace *paces)
{
    if (entry->reading.status != STATUS_OK)
        return NEVER;
    return entry->reading.at_ns + max_i64(reading_lifetime_ns(entry->interval_ns),
                                          2 * paces[entry->reading.source].round_ns);
}

/* Whether a late answer is a hang is for the supervisor to find out. */
static void expire(struct reading *reading, bool source_is_late)
{
    reading->why =
        source_is_late
            ? reason_of_cause(CAUSE_DRIVER_LATE,
                              "the driver has not answered in time for a fresh reading")
            : reason_of(STATUS_PENDING, "the last reading has expired, and the next has not come");
    reading->status = reading->why->status;
}

void store_tick(struct store *store, const struct source_pace *paces, int64_t now_ns)
{
    struct view *view;

    LIST_FOREACH(view, &store->views, of_store) {
        for (struct view_entry *entry = view->entries; entry < view->entries + view->count;
             entry++) {
            if (now_ns >= expiry_ns(entry, paces))
                expire(&entry->reading, paces[entry->reading.source].is_late);
        }
        view_tick(store, view, now_ns);
    }
}

int64_t store_wake_ns(const struct store *store, const struct source_pace *paces)
{
    const struct view *view;
    int64_t wake_ns = NEVER;

    LIST_FOREACH(view, &store->views, of_store) {
        wake_ns = min_i64(wake_ns, view->due_ns);
        for (size_t i = 0; i < view->count; i++)
            wake_ns = min_i64(wake_ns, expiry_ns(&view->entries[i], paces));
    }
    return wake_ns;
}
