/* A table is a JSON array of objects that all have the same keys. An empty cell is null. */
#pragma once

#include "lib/handles.h"

#include <jansson.h>

json_t *table_new(void);
void table_add(json_t *table, json_t *row); /* takes over the row; NULL is a lack of memory */

/* Printable and no longer than the header promises. NULL and "" are an empty cell. */
json_t *table_text_cell(const char *text);

/* Takes over the table, and stores its handle in call->out. */
warpgauge_result table_issue(json_t *table, const struct library_call *call);
