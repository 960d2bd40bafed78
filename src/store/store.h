/*
 * One GPU's readings, and each watcher's view of them at its own interval. Readers have
 * only this header. A reading is valid if its status is STATUS_OK, and needs no other test.
 */
#pragma once

#include "model/messages.h"
#include "store/ring.h"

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

struct store;      /* one GPU or GPU instance */
struct cell;       /* one field */
struct view;       /* one watch's fields */
struct view_entry; /* one field, as one watch sees it */

struct cell *store_find(const struct store *store, unsigned field_id);
const struct cell *store_cell_at(const struct store *store, size_t index); /* NULL past the last */

const struct field *cell_field(const struct cell *cell);
enum source cell_source(const struct cell *cell); /* SOURCE_COUNT if none can give it */
bool cell_is_watched(const struct cell *cell);
bool cell_has_client(const struct cell *cell);            /* a watcher other than the recorder */
bool cell_was_read_for_recorder(const struct cell *cell); /* last time, and for nobody else */
bool cell_is_refused(const struct cell *cell);            /* by its source, as unsupported */

/* The last that came, for whichever watcher. Unlike an entry's reading, it does not expire. */
const struct reading *cell_latest(const struct cell *cell);

/* The same if it is valid and was read then or later, and else NULL. The cell may be NULL. */
const struct reading *cell_valid_since(const struct cell *cell, int64_t since_ns);

/* For a mean or a rate. They never go back. */
struct totals cell_totals(const struct cell *cell);

/* For a mean or a rate: its value from then to the latest reading, as far as it has been kept. */
struct reading cell_mean_or_rate(const struct cell *cell, int64_t from_ns);

size_t view_count(const struct view *view);
size_t
view_shown(const struct view *view); /* the entries after these only help to work out others */
int64_t view_interval_ns(const struct view *view);
const struct view_entry *view_at(const struct view *view,
                                 size_t index); /* in the order asked for */
const struct view_entry *view_find(const struct view *view, unsigned field_id); /* or NULL */

const struct cell *entry_cell(const struct view_entry *entry);
const struct field *entry_field(const struct view_entry *entry);
int64_t entry_interval_ns(const struct view_entry *entry);
int64_t entry_keep_ns(const struct view_entry *entry);

/*
 * The value for the watcher's last interval: for a mean or a rate, over just that interval. Of a
 * derived field only the status counts, except that FIELD_XID holds the latest Xid, or 0.
 */
const struct reading *entry_reading(const struct view_entry *entry);

/* The same by field, or for one link of a link's field. The view may be NULL or lack the field. */
struct reading view_read(const struct view *view, const struct field *field);
struct reading view_read_link(const struct view *view, const struct field *field, unsigned link);

struct reading reading_absent(const struct reason *why);

/* For how long a reading stands for the present, to a watcher with that interval. */
int64_t reading_lifetime_ns(int64_t interval_ns);

/* Reads the kept samples from a time on: one for each of the view's intervals, whoever else asks.
 * Of a mean or a rate it gives every one, since each covers only its own span. */
struct interval_cursor {
    struct sample_cursor samples;
    int64_t interval_ends_ns;
};
struct interval_cursor entry_since(const struct view_entry *entry, int64_t from_ns);
bool entry_next(const struct view_entry *entry, struct interval_cursor *cursor,
                struct stored_sample *out);

/* A valid reading of a numeric field, whichever member holds it. */
double reading_number(const struct field *field, const struct reading *reading);
