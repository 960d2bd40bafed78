/* Where an exporter's counters come from. */
#pragma once

#include "config/counters_file.h"
#include "config/serve_options.h"

const char *counters_path(const struct serve_options *options);

/* Logs every warning and mistake; NULL after a mistake. */
struct counters *counters_read(const struct serve_options *options);

/* Appends them as a counters file that reads back the same. */
void counters_write(const struct counters *counters, struct buffer *out);
