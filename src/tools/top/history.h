/* The recent values of every row, one for each interval. */
#pragma once

#include "tools/top/rows.h"

enum {
    HISTORY_LENGTH = 512
};

struct row_history;

/* Starts zeroed. */
struct history {
    struct row_history *first;
};

/* A row that is not among these gets a gap, and is forgotten once it has nothing but gaps. */
void history_add(struct history *history, const top_rows *rows);
void history_clear(struct history *history);

/* NULL for a row that has none yet. */
struct row_history *history_of(const struct history *history, const struct top_row *row);

/* The value `age` intervals ago, or NAN. Accepts NULL. */
double history_at(const struct row_history *past, enum top_measure measure, size_t age);
