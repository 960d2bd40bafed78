/* The history of one GPU or MIG instance: its last seconds in full, and its last day by the minute.
 */
#pragma once

#include "model/documents/history.h"
#include "model/history_columns.h"
#include "model/messages.h"

enum {
    KEPT_SECONDS = HISTORY_FULL_SECONDS + 60,
    KEPT_MINUTES = HISTORY_DAY_SECONDS / 60 + 1,
    KEPT_STAYS = 64,
};

/* The next four are also the layout on disk. A value is a 16-bit code, and 0 stands for none. */
struct series_name {
    char uuid[VALUE_TEXT_SIZE], name[VALUE_TEXT_SIZE], bus_id[32];
    char instance_uuid[64], profile[28]; /* empty for a whole GPU */
    uint32_t gpu, instance, unused;
};

struct second_row {
    uint16_t watched;
    uint16_t codes[HISTORY_COLUMNS];
};

struct minute_row {
    uint64_t watched; /* a bit for each second */
    uint16_t min[HISTORY_COLUMNS], mean[HISTORY_COLUMNS], max[HISTORY_COLUMNS], unused;
};

struct process_stay {
    int64_t first, last, memory_bytes;
    uint32_t pid;
    int32_t instance;
    char name[56], job[JOB_ID_SIZE], pod_uid[40], container_id[72];
};

/* Seconds count from 1970, and are never negative. Rows that were never written take no memory. */
struct gpu_series {
    struct series_name name;
    int64_t newest;        /* the latest second; 0 while it is empty */
    int64_t unsummed_from; /* the earliest that the minutes do not show yet, or NEVER */
    int64_t unsaved_from;  /* likewise for the file */
    size_t stay_count;
    struct process_stay stays[KEPT_STAYS];
    struct second_row seconds[KEPT_SECONDS];
    struct minute_row minutes[KEPT_MINUTES];
};

struct gpu_series *series_new(const struct series_name *name); /* free() ends it */

static inline bool series_is_instance(const struct gpu_series *series)
{
    return series->name.instance_uuid[0] != '\0';
}

/* Rows to change. Time moves on to them; NULL if they are too old to be kept. */
struct second_row *series_change_second(struct gpu_series *series, int64_t second);
struct minute_row *series_change_minute(struct gpu_series *series, int64_t minute);

/* Rows to read, which are empty for a time that is not kept. */
const struct second_row *series_second(const struct gpu_series *series, int64_t second);
const struct minute_row *series_minute(const struct gpu_series *series, int64_t minute);

void series_put(struct gpu_series *series, enum history_column column, int64_t second,
                double value);
struct optional_real series_value(const struct gpu_series *series, enum history_column column,
                                  int64_t second);

/* Joins it to that process's stay if the two meet. If there is no room, the oldest makes way. */
void series_note_stay(struct gpu_series *series, const struct process_stay *stay);

/* Brings the minutes up to date with the seconds. */
void series_sum_up(struct gpu_series *series);

/* Frees the series, and gives one in which everything is that many seconds later. */
struct gpu_series *series_move(struct gpu_series *series, int64_t seconds);

/* Gathers values into a minimum, a mean and a maximum. Starts zeroed. */
struct code_tally {
    uint16_t min, max;
    double sum, weight;
};

void code_tally_add(struct code_tally *tally, enum history_column column, uint16_t min,
                    uint16_t mean, uint16_t max, unsigned seconds);
uint16_t code_tally_mean(const struct code_tally *tally, enum history_column column);
double code_value(enum history_column column, uint16_t code); /* NAN for none */
