/* The cells: what comes in, what is kept of it, and what each watcher is given. */
#include "store/internal.h"

#include "base/clock.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Shorter windows are joined, so that a fast client cannot fill the history of a mean or a rate. */
#define SHORTEST_KEPT_SPAN_NS (250 * MS)

/* What a window may take beyond the interval that it is measured for. */
#define WINDOW_SLACK_NS (250 * MS)

static void forget_history(struct cell *cell)
{
    if (cell->store->budget != NULL)
        ring_clear(&cell->ring, cell->store->budget);
    cell->recorded = cell->totals;
}

struct store *store_new(int64_t epoch_ns)
{
    struct store *store = xcalloc(1, sizeof(*store));

    store->epoch_ns = epoch_ns;
    return store;
}

void store_free(struct store *store)
{
    if (store == NULL)
        return;
    for (size_t i = 0; i < store->cell_count; i++) {
        forget_history(store->cells[i]);
        free(store->cells[i]->derived);
        free(store->cells[i]);
    }
    free(store->cells);
    free(store);
}

static size_t position_of(const struct store *store, unsigned field_id)
{
    size_t low = 0;

    for (size_t high = store->cell_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (store->cells[middle]->field->id < field_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct cell *store_find(const struct store *store, unsigned field_id)
{
    size_t at = position_of(store, field_id);

    return at < store->cell_count && store->cells[at]->field->id == field_id ? store->cells[at]
                                                                             : NULL;
}

struct reading not_read_yet(void)
{
    return (struct reading){.why = reason_of(STATUS_PENDING, "not measured yet")};
}

struct cell *store_cell(struct store *store, const struct field *field)
{
    struct cell *cell = store_find(store, field->id);

    if (cell != NULL)
        return cell;
    size_t at = position_of(store, field->id);
    cell = xcalloc(1, sizeof(*cell));
    cell->field = field;
    cell->store = store;
    cell->sent_by_ns = NEVER;
    cell->latest = not_read_yet();
    if (field->kind == KIND_DERIVED)
        cell->derived = xcalloc(1, sizeof(*cell->derived));
    store->cells = xrealloc(store->cells, store->cell_count + 1, sizeof(struct cell *));
    memmove(store->cells + at + 1, store->cells + at,
            (store->cell_count++ - at) * sizeof(struct cell *));
    store->cells[at] = cell;
    return cell;
}

static struct reading missing(const struct cell *cell, const struct reason *why)
{
    return (struct reading){.status = why->status, .why = why, .source = cell->source};
}

/* Makes a valid reading that of a span of time: its mean, or its rate. */
static void set_span(const struct cell *cell, struct totals span, struct reading *reading)
{
    if (span.seconds <= 0)
        return;
    reading->value.real = span.sum / span.seconds;
    if (!field_is_rate(cell->field))
        return;
    if (reading->value.real > cell->field->limit)
        *reading = missing(cell, &impossible_value);
    else
        reading->value.integer = (int64_t)reading->value.real;
}

static struct totals totals_since(const struct cell *cell, struct totals start)
{
    return (struct totals){cell->totals.sum - start.sum, cell->totals.seconds - start.seconds};
}

struct reading cell_mean_or_rate(const struct cell *cell, int64_t from_ns)
{
    struct sample_cursor cursor = ring_seek(&cell->ring, from_ns);
    struct totals span = totals_since(cell, cell->recorded);
    struct reading reading = cell->latest;
    struct stored_sample sample;

    while (ring_next(&cell->ring, &cursor, &sample)) {
        double seconds = fmin(sample.span.seconds, to_seconds(sample.at_ns - from_ns));
        span.sum += sample.span.value * seconds;
        span.seconds += seconds;
    }
    if (reading.status == STATUS_OK)
        set_span(cell, span, &reading);
    return reading;
}

static struct retention retention_of(const struct cell *cell)
{
    const struct view_entry *entry;
    struct retention retention = {0};

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (entry->view->is_recorder)
            continue;
        int64_t *keep_ns = entry->view->is_guest ? &retention.guest_keep_ns : &retention.keep_ns;
        *keep_ns = max_i64(*keep_ns, entry->keep_ns);
    }
    return retention;
}

static bool keeps_any(struct retention retention)
{
    return retention.keep_ns > 0 || retention.guest_keep_ns > 0;
}

void cell_drop_unwanted_history(struct cell *cell)
{
    if (!keeps_any(retention_of(cell)))
        forget_history(cell);
}

/* Readings that are made for other clients take no room. */
static bool is_worth_keeping(const struct cell *cell)
{
    const struct stored_sample *newest = ring_newest(&cell->ring);
    const struct view_entry *entry;

    if (cell->was_read_for_recorder)
        return false;
    if (newest == NULL)
        return true;
    if (field_has_spans(cell->field))
        return cell->latest.at_ns - newest->at_ns >= SHORTEST_KEPT_SPAN_NS;
    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (entry->keep_ns > 0 &&
            cell->latest.at_ns >=
                store_next_on_grid(cell->store, entry->interval_ns, newest->at_ns))
            return true;
    }
    return false;
}

void cell_keep_latest(struct cell *cell)
{
    struct retention retention = retention_of(cell);
    struct stored_sample sample = {.at_ns = cell->latest.at_ns};
    struct totals span = totals_since(cell, cell->recorded);

    if (cell->store->budget == NULL || !keeps_any(retention)) {
        cell->recorded = cell->totals;
        return;
    }
    if (!is_worth_keeping(cell) || (field_has_spans(cell->field) && span.seconds <= 0))
        return;
    if (field_has_spans(cell->field)) {
        sample.span.value = (float)fmin(span.sum / span.seconds, FLT_MAX);
        sample.span.seconds = (float)fmin(span.seconds, FLT_MAX);
    } else if (cell->field->type == TYPE_REAL) {
        sample.real = cell->latest.value.real;
    } else {
        sample.integer = cell->latest.value.integer;
    }
    cell->recorded = cell->totals;
    ring_add(&cell->ring, cell->store->budget, retention, sample);
}

bool window_is_too_long(const struct view_entry *entry)
{
    return entry->cell->window_ns > entry->interval_ns + entry->interval_ns / 4 + WINDOW_SLACK_NS;
}

/* A window that began at a slower watcher's last reading only marks where a new one's time starts.
 */
static bool starts_afresh(struct view_entry *entry)
{
    struct cell *cell = entry->cell;

    if (!entry->is_new || !window_is_too_long(entry) ||
        cell->latest.at_ns - cell->window_ns >= entry->view->made_ns - WINDOW_SLACK_NS)
        return false;
    entry->start = cell->totals;
    entry_ask(entry, cell->latest.at_ns);
    return true;
}

/* The entry has the cell's latest reading, which this makes that of the interval. */
static void end_interval(struct view_entry *entry, bool had_value)
{
    const struct cell *cell = entry->cell;
    bool was_held = had_value && entry->end_ns != 0;
    struct totals end = was_held ? entry->end : cell->totals;
    struct totals span = {end.sum - entry->start.sum, end.seconds - entry->start.seconds};

    if (was_held)
        entry->reading.at_ns = entry->end_ns;
    /* A new watcher's interval began before it did, not at another's last reading. */
    if (entry->is_new && field_is_rate(cell->field))
        entry->reading = cell_mean_or_rate(cell, cell->latest.at_ns - entry->interval_ns);
    else
        set_span(cell, totals_add(span, entry->undelivered), &entry->reading);
    entry->undelivered = entry->is_late && !entry->is_new ? span : (struct totals){0};
    entry->start = end;
    entry->end_ns = 0;
    entry->awaiting = entry->is_new = entry->is_late = false;
}

static void publish(struct cell *cell)
{
    struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (starts_afresh(entry))
            continue;
        /* After a start or a recovery, nobody waits for the end of an interval. */
        bool had_value = entry->reading.status == STATUS_OK;
        if (had_value &&
            (!entry->awaiting || (cell->was_read_for_recorder && !entry->view->is_recorder)))
            continue;
        entry->reading = cell->latest;
        if (entry->awaiting)
            end_interval(entry, had_value);
    }
}

void store_put(struct cell *cell, const struct value *value, int64_t now_ns)
{
    cell->latest = (struct reading){STATUS_OK, NULL, cell->source, now_ns, *value};
    cell->has_worked = true;
    cell_keep_latest(cell);
    publish(cell);
}

void store_believe(struct cell *cell, int64_t now_ns)
{
    struct totals held = cell->held;

    if (held.seconds <= 0)
        return;
    cell->held = (struct totals){0};
    if (cell->field->kind != KIND_MEAN) {
        store_put(cell, &(struct value){.integer = cell->held_value}, now_ns);
        return;
    }
    /* To a client, the recorder's windows are parts of its own. */
    int64_t window_ns = (int64_t)(fmin(held.seconds, INT32_MAX) * SECOND);
    cell->window_ns =
        min_i64(window_ns + (cell->was_read_for_recorder ? cell->window_ns : cell->recorder_ns),
                INT32_MAX * SECOND);
    cell->recorder_ns = cell->was_read_for_recorder
                            ? min_i64(cell->recorder_ns + window_ns, INT32_MAX * SECOND)
                            : 0;
    cell->totals = totals_add(cell->totals, held);
    store_put(cell, &(struct value){.real = held.sum / held.seconds}, now_ns);
}

void store_mark_missing(struct cell *cell, const struct reason *why)
{
    struct view_entry *entry;

    if (why->status != STATUS_PENDING)
        cell->baseline_ns = 0;
    cell->latest = missing(cell, why);
    LIST_FOREACH(entry, &cell->watchers, of_cell)
        entry->reading = cell->latest;
}

/* A watcher that has the rate of its last interval keeps it. */
static const struct reason *put_off_rate(struct cell *cell, const char *text)
{
    struct view_entry *entry;

    cell->latest = missing(cell, reason_of(STATUS_PENDING, "%s", text));
    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (entry->awaiting || entry->reading.status != STATUS_OK)
            entry->reading = cell->latest;
    }
    return cell->latest.why;
}

const struct reason *store_put_totals(struct cell *cell, const struct running_totals *totals,
                                      int64_t at_ns)
{
    const struct field *field = cell->field;
    int64_t span_ns = at_ns - cell->baseline_ns;
    bool comparable = cell->baseline_ns != 0 && span_ns > 0;
    struct totals span = {0, to_seconds(span_ns)};

    /* Totals from some moment of a long call, as across a pause, would bend two rates. */
    if (comparable && totals->call_ns > SECOND && totals->call_ns > span_ns / 10)
        return put_off_rate(cell, "the driver took too long for the rate to be timed");
    for (size_t i = 0; i < ARRAY_LEN(totals->of); i++) {
        comparable = comparable && totals->of[i] >= cell->baseline.of[i];
        span.sum += (double)(totals->of[i] - cell->baseline.of[i]) * field->scale;
    }
    cell->baseline = *totals;
    cell->baseline_ns = at_ns;
    if (!comparable)
        return put_off_rate(cell, "a rate needs two readings of its totals");
    /* Totals may move in steps, which only a watcher with a short interval is to suffer from. */
    if (span.sum > field->limit * fmax(span.seconds, 1)) {
        store_mark_missing(cell, &impossible_value);
        return &impossible_value;
    }
    cell->totals.sum += span.sum;
    cell->totals.seconds += span.seconds;
    double rate = fmin(span.sum / span.seconds, field->limit);
    store_put(cell, &(struct value){.integer = (int64_t)rate, .real = rate}, at_ns);
    return NULL;
}

int64_t store_next_on_grid(const struct store *store, int64_t period_ns, int64_t after_ns)
{
    return after_ns + period_ns - (after_ns - store->epoch_ns) % period_ns;
}
