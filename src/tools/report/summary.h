/* Everything that a capture tells of one GPU. */
#pragma once

#include "analysis/analysis.h"
#include "tools/report/groups.h"

enum {
    SUMMARY_GAP_REASONS = 16
};

struct gap_tally {
    char reason[32];
    int64_t count, total_ns, first_ns;
};

struct exact_result {
    const struct capture_exact *row;
    const char *name; /* shortened */
};

struct summary {
    int position;
    const struct capture_header *header;
    const struct capture_ending *ending;
    struct reason damage; /* STATUS_OK if the whole capture could be read */
    int64_t start_ns, end_ns, covered_ns, samples, gap_count;
    struct gap_tally gaps[SUMMARY_GAP_REASONS]; /* the last takes all further reasons */
    size_t gap_reasons;
    struct distribution metrics[CAPTURE_MAX_METRICS];
    struct run_source source;
    struct work_groups groups;
    struct run_analysis *analysis;
    struct arena arena;
    ARRAY_OF(struct capture_note) notes; /* what is missing, and why */
    ARRAY_OF(struct exact_result) exact;
};

/* Of the selected GPU, which is at `position`. It points into the reader, which must outlast it. */
struct summary *summary_new(struct capture_reader *reader, int position);
void summary_free(struct summary *summary);

/* The row of a kernel, a copy or a memset. */
const struct kernel_row *summary_row(const struct summary *summary,
                                     const struct capture_event *event);

const char *event_kind_name(enum event_kind kind); /* public */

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
