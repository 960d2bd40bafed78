/* One GPU's readings, and each watcher's view of them at its own interval. */
#pragma once

#include "protocol/messages.h"

#include <sys/queue.h>

struct reading {
    enum status status;
    const struct reason *why; /* set unless the status is STATUS_OK */
    enum source source;
    int64_t at_ns;
    struct value value;
};

struct totals {
    double sum, seconds; /* value x time, and validly measured time */
};

struct view_entry {
    struct cell *cell;
    struct reading reading;
    struct totals start; /* of the interval */
    bool awaiting;       /* the interval has ended, and its value has not come */
    struct view *view;
    LIST_ENTRY(view_entry) of_cell;
};

/* A field's state. It outlives its watchers, so that its totals never go back. */
struct cell {
    const struct field *field;
    struct reading latest; /* for a mean, that of the last believed window */
    struct totals totals;
    struct totals held; /* measured, but not yet believed */
    int64_t held_value; /* the same for a running total */
    int64_t held_ns;    /* when the newest of it came */
    bool due;
    LIST_HEAD(, view_entry) watchers;

    /* Kept by the monitor. */
    enum source source; /* SOURCE_COUNT if none can give it */
    bool blocked, gpm_lacks_it;
    const struct reason *unsupported, *last_reported;
};

struct view {
    int64_t interval_ns, due_ns;
    struct view_entry *entries; /* in the order asked for */
    size_t count;
    size_t shown;       /* the entries after these only help to work out others */
    bool never_samples; /* it takes what others have the pm source measure, and asks for nothing */
    LIST_ENTRY(view) of_store;
};

/* Starts zeroed. */
struct store {
    struct cell **cells; /* in ascending field id */
    size_t cell_count;
    LIST_HEAD(, view) views;
    int64_t epoch_ns; /* intervals count from here, so that equal ones share their rounds */
};

void store_clear(struct store *store); /* its views must have been freed */
struct cell *store_find(const struct store *store, unsigned field_id);
struct cell *store_cell(struct store *store, const struct field *field); /* finds or adds */

void store_put(struct cell *cell, const struct value *value, int64_t now_ns);
void store_mark_missing(struct cell *cell, const struct reason *why);

/* Publishes what is held. */
void store_believe(struct cell *cell, int64_t now_ns);

struct view *view_new(struct store *store, const struct field *const *fields, size_t count,
                      int64_t interval_ns, int64_t now_ns);
void view_free(struct view *view);
const struct view_entry *view_find(const struct view *view, unsigned field_id); /* or NULL */

/* Ends the view's interval, if it is time, and makes its cells due. */
void view_tick(const struct store *store, struct view *view, int64_t now_ns);

/* The first multiple of the period after `after_ns`, counted from the epoch. */
int64_t store_next_on_grid(const struct store *store, int64_t period_ns, int64_t after_ns);

static inline bool cell_is_watched(const struct cell *cell)
{
    const struct view_entry *entry;

    LIST_FOREACH(entry, &cell->watchers, of_cell) {
        if (cell->source != SOURCE_PM || !entry->view->never_samples)
            return true;
    }
    return false;
}

/* A valid reading of a numeric field, whichever member holds it. */
double reading_number(const struct field *field, const struct reading *reading);
