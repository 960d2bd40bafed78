/* The views: when their intervals end, and how soon they want their readings. */
#include "base/clock.h"
#include "store/internal.h"

#include <stdlib.h>

/* Under a slow driver, an hourly field must not wait an hour behind the frequent ones. */
#define LONGEST_QUEUE_NS (5 * SECOND)
#define FIRST_BACKGROUND_QUEUE_NS (15 * SECOND)
#define UNHURRIED_QUEUE_NS (300 * SECOND)
#define LONGEST_KEPT_SPANS_NS (60 * SECOND)

void cell_ask(struct cell *cell, int64_t by_ns)
{
    cell->due_by_ns = cell->due ? min_i64(cell->due_by_ns, by_ns) : by_ns;
    cell->due = true;
    cell->is_due_for_recorder = false;
}

static int64_t longest_queue_ns(const struct view_entry *entry)
{
    const struct view *view = entry->view;

    if (view->is_guest)
        return GUEST_DELAY_NS;
    if (view->is_background && !entry->cell->has_worked)
        return FIRST_BACKGROUND_QUEUE_NS;
    return min_i64(entry->interval_ns, LONGEST_QUEUE_NS);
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

void entry_ask(const struct view_entry *entry, int64_t now_ns)
{
    cell_ask(entry->cell, now_ns + longest_queue_ns(entry));
}

void cell_ask_for_watchers(struct cell *cell, int64_t now_ns)
{
    const struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell)
        entry_ask(entry, now_ns);
}

static void start_entry(struct view_entry *entry, int64_t interval_ns, int64_t now_ns)
{
    struct cell *cell = entry->cell;

    entry->interval_ns = interval_ns;
    entry->due_ns = store_next_on_grid(cell->store, interval_ns, now_ns);
    entry->reading = cell->latest;
    if (field_has_spans(cell->field))
        entry->keep_ns = min_i64(interval_ns, LONGEST_KEPT_SPANS_NS);
    if (field_is_rate(cell->field))
        entry->reading = cell_mean_or_rate(cell, now_ns - interval_ns);
    if (entry->reading.status == STATUS_OK && window_is_too_long(entry))
        entry->reading = not_read_yet();
    entry_ask(entry, now_ns);
}

static struct view *add_view(struct store *store, const struct field *const *fields, size_t count,
                             int64_t interval_ns, bool is_guest, int64_t now_ns)
{
    struct view *view = xcalloc(1, sizeof(*view));

    view->made_ns = now_ns;
    view->interval_ns = view->shortest_ns = interval_ns;
    view->is_guest = is_guest;
    view->due_ns = store_next_on_grid(store, interval_ns, now_ns);
    view->entries = xcalloc(count, sizeof(*view->entries));
    view->count = view->shown = count;
    for (size_t i = 0; i < count; i++) {
        struct view_entry *entry = &view->entries[i];
        struct cell *cell = store_cell(store, fields[i]);
        /* What others are being shown serves until its own arrives, so a reload leaves no gap. */
        if (!cell_has_client(cell) && cell->latest.status == STATUS_OK)
            cell->latest = not_read_yet();
        if (!cell_is_watched(cell))
            cell->baseline_ns = 0;
        *entry = (struct view_entry){
            .cell = cell, .start = cell->totals, .awaiting = true, .is_new = true, .view = view};
        start_entry(entry, interval_ns, now_ns);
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

void view_set_interval(struct view *view, size_t index, int64_t interval_ns, int64_t now_ns)
{
    start_entry(&view->entries[index], interval_ns, now_ns);
    view->shortest_ns = min_i64(view->shortest_ns, interval_ns);
    view->due_ns = min_i64(view->due_ns, view->entries[index].due_ns);
}

void view_free(struct view *view)
{
    if (view == NULL)
        return;
    for (size_t i = 0; i < view->count; i++) {
        LIST_REMOVE(&view->entries[i], of_cell);
        cell_drop_unwanted_history(view->entries[i].cell);
    }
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

void view_keep(struct view *view, size_t index, int64_t keep_ns)
{
    struct view_entry *entry = &view->entries[index];

    entry->keep_ns = max_i64(entry->keep_ns, keep_ns);
    if (entry->reading.status == STATUS_OK && entry->cell->latest.status == STATUS_OK)
        cell_keep_latest(entry->cell);
}

struct interval_cursor entry_since(const struct view_entry *entry, int64_t from_ns)
{
    return (struct interval_cursor){ring_seek(&entry->cell->ring, from_ns), from_ns};
}

bool entry_next(const struct view_entry *entry, struct interval_cursor *cursor,
                struct stored_sample *out)
{
    const struct cell *cell = entry->cell;

    while (ring_next(&cell->ring, &cursor->samples, out)) {
        if (out->at_ns < cursor->interval_ends_ns && !field_has_spans(cell->field))
            continue;
        cursor->interval_ends_ns = store_next_on_grid(cell->store, entry->interval_ns, out->at_ns);
        return true;
    }
    return false;
}

void view_ask(struct view *view, int64_t now_ns)
{
    for (size_t i = 0; i < view->count; i++) {
        view->entries[i].awaiting = true;
        entry_ask(&view->entries[i], now_ns);
    }
}

void view_note_delivery(struct view *view)
{
    for (size_t i = 0; i < view->count; i++) {
        view->entries[i].undelivered = (struct totals){0};
        view->entries[i].is_late = view->entries[i].awaiting;
    }
}

void view_end_intervals_at(struct view *view, int64_t due_ns)
{
    view->due_ns = due_ns;
    for (size_t i = 0; i < view->count; i++)
        view->entries[i].due_ns = due_ns;
}

void view_tick(const struct store *store, struct view *view, int64_t now_ns)
{
    if (now_ns < view->due_ns)
        return;
    view->due_ns = store_next_on_grid(store, view->interval_ns, now_ns);
    for (size_t i = 0; i < view->count; i++) {
        struct view_entry *entry = &view->entries[i];
        bool has_ended = now_ns >= entry->due_ns;
        if (has_ended)
            entry->due_ns = store_next_on_grid(store, entry->interval_ns, now_ns);
        view->due_ns = min_i64(view->due_ns, entry->due_ns);
        if (!has_ended)
            continue;
        /* Time from before an outage belongs to an interval that is over. */
        if (entry->reading.status != STATUS_OK) {
            entry->start = entry->cell->totals;
            entry->undelivered = (struct totals){0};
        }
        entry->end_ns = 0;
        entry->awaiting = true;
        bool is_alone =
            view->is_recorder && (!entry->cell->due || entry->cell->is_due_for_recorder);
        cell_ask(entry->cell, now_ns + routine_queue_ns(entry));
        entry->cell->is_due_for_recorder = is_alone;
    }
}
