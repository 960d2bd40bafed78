/* What readers may ask of the store. */
#include "store/internal.h"

const struct cell *store_cell_at(const struct store *store, size_t index)
{
    return index < store->cell_count ? store->cells[index] : NULL;
}

const struct field *cell_field(const struct cell *cell)
{
    return cell->field;
}

enum source cell_source(const struct cell *cell)
{
    return cell->source;
}

static bool has_watcher(const struct cell *cell, bool recorder_counts)
{
    const struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if ((!source_rows[cell->source].takes_counters || !entry->view->never_samples) &&
            (recorder_counts || !entry->view->is_recorder))
            return true;
    }
    return false;
}

bool cell_is_watched(const struct cell *cell)
{
    return has_watcher(cell, true);
}

bool cell_has_client(const struct cell *cell)
{
    return has_watcher(cell, false);
}

bool cell_was_read_for_recorder(const struct cell *cell)
{
    return cell->was_read_for_recorder;
}

bool cell_is_refused(const struct cell *cell)
{
    return cell->unsupported != NULL;
}

const struct reading *cell_latest(const struct cell *cell)
{
    return &cell->latest;
}

const struct reading *cell_valid_since(const struct cell *cell, int64_t since_ns)
{
    bool valid = cell != NULL && cell->latest.status == STATUS_OK && cell->latest.at_ns >= since_ns;

    return valid ? &cell->latest : NULL;
}

struct totals cell_totals(const struct cell *cell)
{
    return cell->totals;
}

size_t view_count(const struct view *view)
{
    return view->count;
}

size_t view_shown(const struct view *view)
{
    return view->shown;
}

int64_t view_interval_ns(const struct view *view)
{
    return view->interval_ns;
}

const struct view_entry *view_at(const struct view *view, size_t index)
{
    return &view->entries[index];
}

const struct cell *entry_cell(const struct view_entry *entry)
{
    return entry->cell;
}

const struct field *entry_field(const struct view_entry *entry)
{
    return entry->cell->field;
}

int64_t entry_interval_ns(const struct view_entry *entry)
{
    return entry->interval_ns;
}

int64_t entry_keep_ns(const struct view_entry *entry)
{
    return entry->keep_ns;
}

struct reading reading_absent(const struct reason *why)
{
    return (struct reading){.status = why->status, .why = why, .source = SOURCE_COUNT};
}

/* A count from part of its window would be too low. */
static const struct reading *clock_events_reading(const struct view_entry *count)
{
    const struct view_entry *entry = view_find(count->view, FIELD_CLOCK_EVENTS);
    const struct cell *cell = store_find(count->cell->store, FIELD_CLOCK_EVENTS);

    if (entry == NULL || entry->keep_ns == 0 || cell->latest.status != STATUS_OK ||
        !entry_since(entry, cell->latest.at_ns - entry->keep_ns).samples.overrun)
        return cell != NULL ? &cell->latest : &count->reading;
    *count->cell->derived =
        reading_absent(reason_ours(STATUS_ERROR, "the window's samples do not fit in the store"));
    return count->cell->derived;
}

/* For a field that is known whenever another is. */
static const struct reading *reading_of_input(const struct view_entry *derived, unsigned input_id)
{
    const struct view_entry *input = view_find(derived->view, input_id);
    const struct cell *cell = store_find(derived->cell->store, input_id);

    if (input != NULL)
        return &input->reading;
    return cell != NULL ? &cell->latest : &derived->reading;
}

const struct reading *entry_reading(const struct view_entry *entry)
{
    static const struct reading known = {.status = STATUS_OK, .source = SOURCE_COUNT};
    const struct cell *cell = entry->cell;
    const struct store *store = cell->store;

    if (cell->derived == NULL)
        return &entry->reading;
    if (cell->field->id == FIELD_EXP_CLOCK_EVENTS)
        return clock_events_reading(entry);
    if (cell->field->id == FIELD_EXP_CLOCK_EVENTS_TOTAL)
        return reading_of_input(entry, FIELD_CLOCK_EVENTS);
    if (cell->field->id == FIELD_EXP_SYSTEM_HEALTH)
        return reading_of_input(entry, FIELD_RECOVERY_ACTION);
    if (field_is_of_policies(cell->field)) /* with no policy, no rows is the whole truth */
        return &known;
    if (store->derive != NULL && store->derive(store->context, cell->field, cell->derived))
        return cell->derived;
    return &entry->reading;
}

struct reading view_read(const struct view *view, const struct field *field)
{
    const struct view_entry *entry = view != NULL ? view_find(view, field->id) : NULL;

    if (entry == NULL)
        return reading_absent(reason_ours(STATUS_PENDING, "the field is not being watched here"));
    return *entry_reading(entry);
}

struct reading view_read_link(const struct view *view, const struct field *field, unsigned link)
{
    const struct field *holder = field_of_link(field, link);
    struct reading reading = view_read(view, holder);

    if (holder == field) {
        reading.value.integer = reading.value.integer >> link & 1;
        reading.value.real = (double)reading.value.integer;
    }
    return reading;
}

double reading_number(const struct field *field, const struct reading *reading)
{
    bool real = field->kind == KIND_MEAN || field->type == TYPE_REAL;

    return real ? reading->value.real : (double)reading->value.integer;
}
