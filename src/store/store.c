#include "store/store.h"

#include "base/clock.h"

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
        double seconds = cell->totals.seconds - entry->start.seconds;
        if (seconds > 0)
            entry->reading.value.real = (cell->totals.sum - entry->start.sum) / seconds;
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

    cell->latest = (struct reading){.status = why->status, .why = why, .source = cell->source};
    LIST_FOREACH(entry, &cell->watchers, of_cell)
        entry->reading = cell->latest;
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
