/* A GPU's samples for the page: each by itself where there is room, and otherwise joined. */
#pragma once

#include "tools/report/report.h"

/*
 * A column is the nanoseconds since the last one ended, its length, its number of samples, and its
 * gap's place in the summary's list, from 1, or 0. Then come the metrics: a value for one sample,
 * or the least, the mean and the greatest for several.
 */
void columns_write(const struct capture_report *report, const struct summary *summary, FILE *to);
