/* Splitting the text of a counters file into rows of three cells. */
#pragma once

#include "base/buffer.h"

/* Cells are trimmed and unquoted, and never NULL. A blank or comment row has an empty name. */
struct counters_row {
    struct buffer name, type, help;
    bool unclosed_quote;
};

/* Reads the row at `text`, reusing the memory of `row`, and returns where the next one starts. */
const char *counters_row_read(const char *text, struct counters_row *row);
void counters_row_free(struct counters_row *row);
