/* The store from within. Only the store, and the engine that fills it, include this. */
#pragma once

#include "store/store.h"

#include <sys/queue.h>

struct store {
    struct history_budget *budget; /* shared with other stores; with NULL it keeps no history */
    struct cell **cells;           /* in ascending field id */
    size_t cell_count;
    LIST_HEAD(, view) views;
    int64_t epoch_ns; /* intervals count from here, so that equal ones share their rounds */
    /* Works out a field that rests on events or on a verdict; false if it cannot. Or NULL. */
    bool (*derive)(void *context, const struct field *field, struct reading *out);
    void *context;
};

struct view_entry {
    struct cell *cell;
    struct reading reading;
    struct totals start;         /* of the interval */
    struct totals end;           /* of the interval, if its last window is being held */
    int64_t end_ns;              /* when that window came; 0 if there is none */
    struct totals undelivered;   /* the span of a value that came too late for its round */
    bool awaiting;               /* the interval has ended, and its value has not come */
    bool is_late;                /* and the client's round has gone out without it */
    bool is_new;                 /* it has not had a value of its own yet */
    int64_t interval_ns, due_ns; /* its view's, unless it has an interval of its own */
    int64_t keep_ns;             /* for how long it wants the cell's samples kept */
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
    struct totals recorded;  /* the totals as of the history's newest sample */
    struct reading latest;   /* for a mean or a rate, that of the last window */
    struct reading *derived; /* for such a field, as it was last worked out */
    struct totals totals;
    int64_t window_ns;              /* for a mean, the measured time that a client's latest has */
    struct totals held;             /* measured, but not yet believed */
    int64_t held_value;             /* the same for a running total */
    int64_t held_ns;                /* when the newest of it came */
    struct running_totals baseline; /* for a rate, the last that came */
    int64_t baseline_ns;            /* 0 if the next cannot be compared with them */
    int64_t recorder_ns;            /* measured in the recorder's rounds since a client's last */
    bool due;
    bool is_due_for_recorder, was_read_for_recorder; /* and for nobody else */
    int64_t due_by_ns;                               /* the earliest is read first */
    int64_t sent_by_ns; /* the same while a request for it is unanswered, else NEVER */
    LIST_HEAD(, view_entry) watchers;

    /* Kept by the monitor. */
    enum source source; /* SOURCE_COUNT if none can give it */
    bool blocked, gpm_lacks_it, has_worked;
    struct field_refusal refusal, gpm_refusal;
    const struct reason *unsupported, *last_reported;
};

struct view {
    int64_t made_ns, interval_ns;
    int64_t shortest_ns, due_ns; /* the shortest interval among its entries, and the first to end */
    struct view_entry *entries;  /* in the order asked for */
    size_t count;
    size_t shown;       /* the entries after these only help to work out others */
    bool never_samples; /* it takes what others have the pm source measure, and asks for nothing */
    bool is_background; /* no user asked for it, so its first readings come after theirs */
    size_t unhurried;   /* the last so many entries may wait for minutes under a slow driver */
    bool is_guest;      /* it gets only the time that other views leave */
    bool is_recorder;   /* a guest whose readings leave no trace in what the others are given */
    LIST_ENTRY(view) of_store;
};

struct store *store_new(int64_t epoch_ns);
void store_free(struct store *store); /* after its views; accepts NULL */
struct cell *store_cell(struct store *store, const struct field *field); /* finds or adds */

/*
 * Judges what a source has sent. A profiling value is only held, until store_believe. Returns NULL
 * if it was let in, and else why not, which it has recorded.
 */
const struct reason *store_take(struct cell *cell, const struct measurement *measurement,
                                int64_t at_ns);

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
/* Call at once on a new view: one of its fields gets an interval of its own. */
void view_set_interval(struct view *view, size_t index, int64_t interval_ns, int64_t now_ns);
void view_free(struct view *view);

/*
 * Has one sample of a numeric field kept from each of the view's intervals, for that long. A mean
 * or a rate is kept without asking, for an interval or at most a minute.
 */
void view_keep(struct view *view, size_t index, int64_t keep_ns);

/* Makes its cells due, and has it await their readings. */
void view_ask(struct view *view, int64_t now_ns);

/*
 * Notes that a client has been sent a round. A mean or a rate that was still to come, and that the
 * next one replaces before the next round, is made a part of that one.
 */
void view_note_delivery(struct view *view);

/* Has every interval end then, and not at its place on the grid. */
void view_end_intervals_at(struct view *view, int64_t due_ns);

/* Ends each interval whose time has come, and makes its cell due. */
void view_tick(const struct store *store, struct view *view, int64_t now_ns);

/* The first multiple of the period after `after_ns`, counted from the epoch. */
int64_t store_next_on_grid(const struct store *store, int64_t period_ns, int64_t after_ns);

/* What a source is doing, as far as it bears on when its readings expire. */
struct source_pace {
    int64_t round_ns; /* how long it may need to renew one, if longer than the interval; or 0 */
    bool is_late;     /* it is taking long to answer */
};

/* Expires old readings and ends intervals. There is a pace for each source. */
void store_tick(struct store *store, const struct source_pace *paces, int64_t now_ns);
int64_t store_wake_ns(const struct store *store, const struct source_pace *paces);

/* For the store's own files. */
extern const struct reason impossible_value;
struct reading not_read_yet(void);
void entry_ask(const struct view_entry *entry, int64_t now_ns);
void cell_keep_latest(struct cell *cell); /* in its ring, if a watcher wants it there */
void cell_drop_unwanted_history(struct cell *cell);
/* Whether the latest mean is of so long a window that it says little of the view's interval. */
bool window_is_too_long(const struct view_entry *entry);

static inline struct totals totals_add(struct totals a, struct totals b)
{
    return (struct totals){a.sum + b.sum, a.seconds + b.seconds};
}

/* Whether its values are of spans of time, rather than of moments. */
static inline bool field_has_spans(const struct field *field)
{
    return field->kind == KIND_MEAN || field_is_rate(field);
}
