/* Where an exporter's counters come from. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"

const char *counters_path(const struct serve_options *options);

/* Logs every warning and mistake; NULL after a mistake. */
struct counters *counters_read(const struct serve_options *options);

/* Gives them the intervals that the options ask for. Takes them; else as counters_read. Accepts
 * NULL. */
struct counters *counters_with_overrides(struct counters *counters,
                                         const struct serve_options *options);

/* The name by which counters_write lists the row. */
const char *counter_written_name(const struct counter *row);

/* Appends them as a counters file that reads back the same, but for their intervals. */
void counters_write(const struct counters *counters, struct buffer *out);
