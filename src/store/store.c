#include "store/store.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Under a slow driver, an hourly field must not wait an hour behind the frequent ones. */
#define LONGEST_QUEUE_NS (5 * SECOND)
#define FIRST_BACKGROUND_QUEUE_NS (15 * SECOND)
#define UNHURRIED_QUEUE_NS (300 * SECOND)

void store_clear(struct store *store)
{
    for (size_t i = 0; i < store->cell_count; i++)
        free(store->cells[i]);
    free(store->cells);
    store->cells = NULL;
    store->cell_count = 0;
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

static struct reading not_read_yet(void)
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
    cell->sent_by_ns = NEVER;
    cell->latest = not_read_yet();
    store->cells = xrealloc(store->cells, store->cell_count + 1, sizeof(struct cell *));
    memmove(store->cells + at + 1, store->cells + at,
            (store->cell_count++ - at) * sizeof(struct cell *));
    store->cells[at] = cell;
    return cell;
}

static const struct reason impossible_rate = {
    STATUS_IMPLAUSIBLE, LAYER_DRIVER, 0,
    "the driver gave a value that cannot be true for this field"};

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
        *reading = missing(cell, &impossible_rate);
    else
        reading->value.integer = (int64_t)reading->value.real;
}

static struct totals totals_since(const struct cell *cell, struct totals start)
{
    return (struct totals){cell->totals.sum - start.sum, cell->totals.seconds - start.seconds};
}

static void publish(struct cell *cell)
{
    struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        /* After a start or a recovery, nobody waits for the end of an interval. */
        if (!entry->awaiting && entry->reading.status == STATUS_OK)
            continue;
        entry->reading = cell->latest;
        if (!entry->awaiting)
            continue;
        set_span(cell, totals_since(cell, entry->start), &entry->reading);
        entry->start = cell->totals;
        entry->awaiting = false;
    }
}

void store_put(struct cell *cell, const struct value *value, int64_t now_ns)
{
    cell->latest = (struct reading){STATUS_OK, NULL, cell->source, now_ns, *value};
    cell->has_worked = true;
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
    cell->totals.sum += held.sum;
    cell->totals.seconds += held.seconds;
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
        store_mark_missing(cell, &impossible_rate);
        return &impossible_rate;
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

void cell_ask(struct cell *cell, int64_t by_ns)
{
    cell->due_by_ns = cell->due ? min_i64(cell->due_by_ns, by_ns) : by_ns;
    cell->due = true;
}

static int64_t longest_queue_ns(const struct view_entry *entry)
{
    const struct view *view = entry->view;

    if (view->is_guest)
        return GUEST_DELAY_NS;
    if (view->is_background && !entry->cell->has_worked)
        return FIRST_BACKGROUND_QUEUE_NS;
    return min_i64(view->interval_ns, LONGEST_QUEUE_NS);
}

/* Rare background readings are spread out: all at once, they would let frequent ones expire. */
static int64_t routine_queue_ns(const struct view_entry *entry)
{
    const struct view *view = entry->view;
    int64_t after = view->entries + view->count - 1 - entry;

    if (after < (int64_t)view->unhurried)
        return UNHURRIED_QUEUE_NS + after * UNHURRIED_QUEUE_NS / 3;
    if (view->is_background && view->interval_ns >= UNHURRIED_QUEUE_NS)
        return view->interval_ns / (int64_t)view->count * (after + 1);
    return longest_queue_ns(entry);
}

static void ask_for_entry(const struct view_entry *entry, int64_t now_ns)
{
    cell_ask(entry->cell, now_ns + longest_queue_ns(entry));
}

void cell_ask_for_watchers(struct cell *cell, int64_t now_ns)
{
    const struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell)
        ask_for_entry(entry, now_ns);
}

static struct view *add_view(struct store *store, const struct field *const *fields, size_t count,
                             int64_t interval_ns, bool is_guest, int64_t now_ns)
{
    struct view *view = xcalloc(1, sizeof(*view));

    view->interval_ns = interval_ns;
    view->is_guest = is_guest;
    view->due_ns = store_next_on_grid(store, interval_ns, now_ns);
    view->entries = xcalloc(count, sizeof(*view->entries));
    view->count = view->shown = count;
    for (size_t i = 0; i < count; i++) {
        struct view_entry *entry = &view->entries[i];
        struct cell *cell = store_cell(store, fields[i]);
        /* What others are being shown serves until its own arrives, so a reload leaves no gap. */
        if (!cell_is_watched(cell) && cell->latest.status == STATUS_OK)
            cell->latest = not_read_yet();
        if (!cell_is_watched(cell))
            cell->baseline_ns = 0;
        *entry = (struct view_entry){cell, cell->latest, cell->totals, true, view, {0}};
        ask_for_entry(entry, now_ns);
        LIST_INSERT_HEAD(&cell->watchers, entry, of_cell);
    }
    LIST_INSERT_HEAD(&store->views, view, of_store);
    return view;
}

struct view *view_new(struct store *store, const struct field *const *fields, size_t count,
                      int64_t interval_ns, int64_t now_ns)
{
    return add_view(store, fields, count, interval_ns, false, now_ns);
}

struct view *view_new_for_guest(struct store *store, const struct field *const *fields,
                                size_t count, int64_t interval_ns, int64_t now_ns)
{
    return add_view(store, fields, count, interval_ns, true, now_ns);
}

void view_put_in_background(struct view *view, size_t unhurried, int64_t now_ns)
{
    view->is_background = true;
    view->unhurried = unhurried;
    for (size_t i = 0; i < view->count; i++) {
        struct cell *cell = view->entries[i].cell;
        const struct view_entry *entry;
        cell->due = false;
        LIST_FOREACH(entry, &cell->watchers, of_cell) {
            bool can_wait = entry->view == view && i + unhurried >= view->count;
            cell_ask(cell, now_ns + (can_wait ? routine_queue_ns(entry) : longest_queue_ns(entry)));
        }
    }
}

void view_free(struct view *view)
{
    if (view == NULL)
        return;
    for (size_t i = 0; i < view->count; i++)
        LIST_REMOVE(&view->entries[i], of_cell);
    LIST_REMOVE(view, of_store);
    free(view->entries);
    free(view);
}

const struct view_entry *view_find(const struct view *view, unsigned field_id)
{
    for (size_t i = 0; i < view->count; i++) {
        if (view->entries[i].cell->field->id == field_id)
            return &view->entries[i];
    }
    return NULL;
}

void view_ask(struct view *view, int64_t now_ns)
{
    for (size_t i = 0; i < view->count; i++) {
        view->entries[i].awaiting = true;
        ask_for_entry(&view->entries[i], now_ns);
    }
}

void view_tick(const struct store *store, struct view *view, int64_t now_ns)
{
    if (now_ns < view->due_ns)
        return;
    view->due_ns = store_next_on_grid(store, view->interval_ns, now_ns);
    for (size_t i = 0; i < view->count; i++) {
        struct view_entry *entry = &view->entries[i];
        /* Time from before an outage belongs to an interval that is over. */
        if (entry->reading.status != STATUS_OK)
            entry->start = entry->cell->totals;
        entry->awaiting = true;
        cell_ask(entry->cell, now_ns + routine_queue_ns(entry));
    }
}

double reading_number(const struct field *field, const struct reading *reading)
{
    bool real = field->kind == KIND_MEAN || field->type == TYPE_REAL;

    return real ? reading->value.real : (double)reading->value.integer;
}
