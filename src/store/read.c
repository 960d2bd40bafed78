/* What readers may ask of the store, and for how long a reading is valid. */
#include "base/clock.h"
#include "store/internal.h"

enum {
    LIFETIME_INTERVALS = 3
};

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

bool cell_is_watched(const struct cell *cell)
{
    const struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (cell->source != SOURCE_PM || !entry->view->never_samples)
            return true;
    }
    return false;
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
    return entry->view->interval_ns;
}

int64_t entry_keep_ns(const struct view_entry *entry)
{
    return entry->keep_ns;
}

const struct reading *entry_reading(const struct view_entry *entry)
{
    return &entry->reading;
}

int64_t reading_lifetime_ns(int64_t interval_ns)
{
    return max_i64(LIFETIME_INTERVALS * interval_ns, SECOND);
}

int64_t entry_expiry_ns(const struct view_entry *entry, int64_t round_ns)
{
    if (entry->reading.status != STATUS_OK)
        return NEVER;
    return entry->reading.at_ns +
           max_i64(reading_lifetime_ns(entry->view->interval_ns), 2 * round_ns);
}

void entry_expire(struct view_entry *entry, const struct reason *why)
{
    entry->reading.status = why->status;
    entry->reading.why = why;
}

double reading_number(const struct field *field, const struct reading *reading)
{
    bool real = field->kind == KIND_MEAN || field->type == TYPE_REAL;

    return real ? reading->value.real : (double)reading->value.integer;
}
