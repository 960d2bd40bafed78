/* A table of numbers and texts, with named columns. */
#pragma once

#include "base/optional.h"
#include "lib/handles.h"

struct table;

/* The names end with NULL, and must last as long as the table. */
struct table *table_new(const char *const *columns);
void table_free(struct table *table);

/*
 * Copies a cell for each column. A text is made printable and no longer than the header promises;
 * NULL and "" are an empty cell.
 */
void table_add(struct table *table, const struct scalar *cells);

/* Takes over the table, and stores its handle in call->out. */
warpgauge_result table_issue(struct table *table, const struct library_call *call);
