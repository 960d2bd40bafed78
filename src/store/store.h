/* One GPU's readings, and each watcher's view of them at its own interval. */
#pragma once

#include "model/messages.h"
#include "store/ring.h"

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
    bool is_new;         /* it has not had a value of its own yet */
    int64_t keep_ns;     /* for how long it wants the cell's samples kept */
    struct view *view;
    LIST_ENTRY(view_entry) of_cell;
};

/* A source's refusals of a field, in a row. */
struct field_refusal {
    unsigned count;
    bool doubted; /* its time is over, so the source is to be asked again */
    int64_t until_ns;
};

/* Added to the time by which a guest wants a reading, so that everyone else's come first. */
#define GUEST_DELAY_NS (INT64_MAX / 2)

/* A field's state. It outlives its watchers, so that its totals never go back. */
struct cell {
    const struct field *field;
    struct store *store;
    struct ring ring;
    struct totals recorded; /* the totals as of the history's newest sample */
    struct reading latest;  /* for a mean or a rate, that of the last window */
    struct totals totals;
    struct totals held;             /* measured, but not yet believed */
    int64_t held_value;             /* the same for a running total */
    int64_t held_ns;                /* when the newest of it came */
    struct running_totals baseline; /* for a rate, the last that came */
    int64_t baseline_ns;            /* 0 if the next cannot be compared with them */
    bool due;
    int64_t due_by_ns;  /* the earliest is read first */
    int64_t sent_by_ns; /* the same while a request for it is unanswered, else NEVER */
    LIST_HEAD(, view_entry) watchers;

    /* Kept by the monitor. */
    enum source source; /* SOURCE_COUNT if none can give it */
    bool blocked, gpm_lacks_it, has_worked;
    struct field_refusal refusal, gpm_refusal;
    const struct reason *unsupported, *last_reported;
};

struct view {
    int64_t interval_ns, due_ns;
    struct view_entry *entries; /* in the order asked for */
    size_t count;
    size_t shown;       /* the entries after these only help to work out others */
    bool never_samples; /* it takes what others have the pm source measure, and asks for nothing */
    bool is_background; /* no user asked for it, so its first readings come after theirs */
    size_t unhurried;   /* the last so many entries may wait for minutes under a slow driver */
    bool is_guest;      /* it gets only the time that other views leave */
    LIST_ENTRY(view) of_store;
};

/* Starts zeroed, but for the budget. */
struct store {
    struct history_budget *budget; /* shared with other stores; with NULL it keeps no history */
    struct cell **cells;           /* in ascending field id */
    size_t cell_count;
    LIST_HEAD(, view) views;
    int64_t epoch_ns; /* intervals count from here, so that equal ones share their rounds */
};

void store_clear(struct store *store); /* its views must have been freed */
struct cell *store_find(const struct store *store, unsigned field_id);
struct cell *store_cell(struct store *store, const struct field *field); /* finds or adds */

const struct reading *cell_latest(const struct cell *cell);

/* For a mean or a rate: its value from then to the latest reading, as far as it has been kept. */
struct reading cell_mean_or_rate(const struct cell *cell, int64_t from_ns);

void store_put(struct cell *cell, const struct value *value, int64_t now_ns);
void store_mark_missing(struct cell *cell, const struct reason *why);

/* For a rate. Returns NULL if the totals gave one, and else why not, which it has recorded. */
const struct reason *store_put_totals(struct cell *cell, const struct running_totals *totals,
                                      int64_t at_ns);

/* Makes the cell due, with a reading wanted by then; or as soon as its watchers need one. */
void cell_ask(struct cell *cell, int64_t by_ns);
void cell_ask_for_watchers(struct cell *cell, int64_t now_ns);

/* Publishes what is held. */
void store_believe(struct cell *cell, int64_t now_ns);

struct view *view_new(struct store *store, const struct field *const *fields, size_t count,
                      int64_t interval_ns, int64_t now_ns);
struct view *view_new_for_guest(struct store *store, const struct field *const *fields,
                                size_t count, int64_t interval_ns, int64_t now_ns);
/* Call at once on a new view, whose fields then lose their place to those of other views. */
void view_put_in_background(struct view *view, size_t unhurried, int64_t now_ns);
void view_free(struct view *view);
const struct view_entry *view_find(const struct view *view, unsigned field_id); /* or NULL */

/*
 * Has one sample of a numeric field kept from each of the view's intervals, for that long. A mean
 * or a rate is kept without asking, for an interval or at most a minute.
 */
void view_keep(struct view *view, size_t index, int64_t keep_ns);

/* Reads the kept samples from a time on: one for each of the view's intervals, whoever else asks.
 * Of a mean or a rate it gives every one, since each covers only its own span. */
struct interval_cursor {
    struct sample_cursor samples;
    int64_t interval_ends_ns;
};
struct interval_cursor entry_since(const struct view_entry *entry, int64_t from_ns);
bool entry_next(const struct view_entry *entry, struct interval_cursor *cursor,
                struct stored_sample *out);

/* Makes its cells due, and has it await their readings. */
void view_ask(struct view *view, int64_t now_ns);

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
