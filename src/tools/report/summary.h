/* Everything that one pass over a capture tells. */
#pragma once

#include "tools/report/distribution.h"
#include "tools/report/verdict.h"

#include <jansson.h>
#include <stdio.h>

enum {
    SUMMARY_GAP_REASONS = 16
};

struct gap_tally {
    char reason[32];
    int64_t count, total_ns, first_ns;
};

struct summary {
    const struct capture_header *header;
    const struct capture_ending *ending;
    struct reason damage; /* STATUS_OK if the whole capture could be read */
    int64_t start_ns, end_ns, covered_ns, samples, gap_count;
    struct gap_tally gaps[SUMMARY_GAP_REASONS]; /* the last takes all further reasons */
    size_t gap_reasons;
    struct distribution metrics[CAPTURE_MAX_METRICS];
    struct signals signals;
    struct report_verdict verdict;
};

/* It points into the reader, which must outlast it. */
struct summary *summary_new(struct capture_reader *reader);
void summary_free(struct summary *summary);

json_t *summary_json(const struct summary *summary);
void summary_print(const struct summary *summary, FILE *to);

enum {
    SUMMARY_TIME_SIZE = 32
};

/* When the capture began, in UTC. */
void summary_started(const struct summary *summary, char text[SUMMARY_TIME_SIZE]);

struct statistic {
    const char *name;
    int percent; /* of a percentile; -1 for the mean */
};

enum {
    STATISTIC_COUNT = 7
};

extern const struct statistic statistics[STATISTIC_COUNT];

double statistic_of(const struct statistic *statistic, const struct distribution *distribution);
