#include "services/history/series.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

#define CODES_PER_DOUBLING 1400.0 /* for a rate, up to 100 TB/s */

enum {
    LONGEST_ABSENCE_SECONDS = 60, /* of a process from the list, within one stay */
    EVENT_BITS = 0x7fff,
};

static uint16_t code_of(enum history_column column, double value)
{
    const struct history_column_row *row = &history_columns[column];
    double code = round(row->precision > 0 ? (value - row->lowest) / row->precision
                                           : log2(1 + value) * CODES_PER_DOUBLING);

    return code >= 0 && code < UINT16_MAX ? (uint16_t)(code + 1) : 0;
}

static double exact_value(enum history_column column, uint16_t code)
{
    const struct history_column_row *row = &history_columns[column];

    return row->precision > 0 ? row->lowest + (code - 1) * row->precision
                              : exp2((code - 1) / CODES_PER_DOUBLING) - 1;
}

double code_value(enum history_column column, uint16_t code)
{
    if (code == 0)
        return NAN;
    double value = exact_value(column, code);
    if (history_columns[column].precision > 0)
        return round(value * 100) / 100;
    double unit = pow(10, fmax(floor(log10(value + 1)) - 2, 0));
    return round(value / unit) * unit;
}

/* Of a mask of bits, the minimum has those that were always set, and the others any that were. */
void code_tally_add(struct code_tally *tally, enum history_column column, uint16_t min,
                    uint16_t mean, uint16_t max, unsigned seconds)
{
    if (min == 0 || mean == 0 || max == 0 || seconds == 0)
        return;
    if (tally->weight == 0) {
        tally->min = min;
        tally->max = max;
    } else if (column == COLUMN_CLOCK_EVENTS) {
        tally->min = (uint16_t)(((tally->min - 1) & (min - 1) & EVENT_BITS) + 1);
        tally->max = (uint16_t)((((tally->max - 1) | (max - 1)) & EVENT_BITS) + 1);
    } else {
        tally->min = min < tally->min ? min : tally->min;
        tally->max = max > tally->max ? max : tally->max;
    }
    tally->sum += exact_value(column, mean) * seconds;
    tally->weight += seconds;
}

uint16_t code_tally_mean(const struct code_tally *tally, enum history_column column)
{
    return column == COLUMN_CLOCK_EVENTS || tally->min == tally->max
               ? tally->max
               : code_of(column, tally->sum / tally->weight);
}

struct gpu_series *series_new(const struct series_name *name)
{
    struct gpu_series *series = xcalloc(1, sizeof(*series));

    series->name = *name;
    series->unsummed_from = series->unsaved_from = NEVER;
    return series;
}

static void advance(struct gpu_series *series, int64_t second)
{
    int64_t before = series->newest;

    if (second <= before)
        return;
    if (series->unsummed_from <= second - KEPT_SECONDS + 60)
        series_sum_up(series);
    series->newest = second;
    if (before == 0)
        return;
    for (int64_t at = max_i64(before + 1, second - KEPT_SECONDS + 1); at <= second; at++)
        series->seconds[at % KEPT_SECONDS] = (struct second_row){0};
    for (int64_t at = max_i64(before / 60 + 1, second / 60 - KEPT_MINUTES + 1); at <= second / 60;
         at++)
        series->minutes[at % KEPT_MINUTES] = (struct minute_row){0};
}

static bool keeps_second(const struct gpu_series *series, int64_t second)
{
    return second > 0 && second <= series->newest && second > series->newest - KEPT_SECONDS;
}

static bool keeps_minute(const struct gpu_series *series, int64_t minute)
{
    return minute > 0 && minute <= series->newest / 60 &&
           minute > series->newest / 60 - KEPT_MINUTES;
}

struct second_row *series_change_second(struct gpu_series *series, int64_t second)
{
    advance(series, second);
    if (!keeps_second(series, second))
        return NULL;
    series->unsummed_from = min_i64(series->unsummed_from, second);
    series->unsaved_from = min_i64(series->unsaved_from, second);
    return &series->seconds[second % KEPT_SECONDS];
}

struct minute_row *series_change_minute(struct gpu_series *series, int64_t minute)
{
    advance(series, minute * 60);
    return keeps_minute(series, minute) ? &series->minutes[minute % KEPT_MINUTES] : NULL;
}

const struct second_row *series_second(const struct gpu_series *series, int64_t second)
{
    static const struct second_row empty;

    return keeps_second(series, second) ? &series->seconds[second % KEPT_SECONDS] : &empty;
}

const struct minute_row *series_minute(const struct gpu_series *series, int64_t minute)
{
    static const struct minute_row empty;

    return keeps_minute(series, minute) ? &series->minutes[minute % KEPT_MINUTES] : &empty;
}

void series_put(struct gpu_series *series, enum history_column column, int64_t second, double value)
{
    struct second_row *row = series_change_second(series, second);

    if (column == COLUMN_CLOCK_EVENTS)
        value = fmod(value, EVENT_BITS + 1);
    if (row != NULL) {
        row->watched = 1;
        row->codes[column] = code_of(column, value);
    }
}

struct optional_real series_value(const struct gpu_series *series, enum history_column column,
                                  int64_t second)
{
    uint16_t code = series_second(series, second)->codes[column];

    return real_if(code != 0, code_value(column, code));
}

void series_note_stay(struct gpu_series *series, const struct process_stay *stay)
{
    struct process_stay *oldest = series->stays;

    for (struct process_stay *at = series->stays; at < series->stays + series->stay_count; at++) {
        if (at->pid == stay->pid && at->instance == stay->instance &&
            stay->first <= at->last + LONGEST_ABSENCE_SECONDS && at->first <= stay->last &&
            strcmp(at->name, stay->name) == 0) {
            at->first = min_i64(at->first, stay->first);
            at->last = max_i64(at->last, stay->last);
            at->memory_bytes = max_i64(at->memory_bytes, stay->memory_bytes);
            return;
        }
        oldest = at->last < oldest->last ? at : oldest;
    }
    *(series->stay_count < KEPT_STAYS ? &series->stays[series->stay_count++] : oldest) = *stay;
}

static void sum_up_minute(struct gpu_series *series, int64_t minute)
{
    struct code_tally tallies[HISTORY_COLUMNS] = {0};
    struct minute_row sum = {0};

    for (int64_t i = 0; i < 60; i++) {
        const struct second_row *row = series_second(series, minute * 60 + i);
        sum.watched |= (uint64_t)(row->watched != 0) << i;
        for (enum history_column column = 0; column < HISTORY_COLUMNS; column++)
            code_tally_add(&tallies[column], column, row->codes[column], row->codes[column],
                           row->codes[column], 1);
    }
    for (enum history_column column = 0; column < HISTORY_COLUMNS; column++) {
        sum.min[column] = tallies[column].min;
        sum.mean[column] = code_tally_mean(&tallies[column], column);
        sum.max[column] = tallies[column].max;
    }
    /* A row from the file may rest on seconds that are no longer kept. */
    struct minute_row *row = &series->minutes[minute % KEPT_MINUTES];
    if (__builtin_popcountll(sum.watched) >= __builtin_popcountll(row->watched))
        *row = sum;
}

void series_sum_up(struct gpu_series *series)
{
    int64_t from = max_i64(series->unsummed_from, series->newest - KEPT_SECONDS + 1);

    for (int64_t minute = from / 60; minute <= series->newest / 60; minute++)
        sum_up_minute(series, minute);
    series->unsummed_from = NEVER;
}

struct gpu_series *series_move(struct gpu_series *series, int64_t seconds)
{
    struct gpu_series *moved = series_new(&series->name);
    int64_t first_second = series->newest - KEPT_SECONDS + 1;

    series_sum_up(series);
    /* The latest minutes are made again from their seconds, and the rest go to the nearest. */
    for (int64_t minute = series->newest / 60 - KEPT_MINUTES + 1; minute * 60 < first_second;
         minute++) {
        const struct minute_row *from = series_minute(series, minute);
        struct minute_row *to = from->watched != 0
                                    ? series_change_minute(moved, (minute * 60 + seconds + 30) / 60)
                                    : NULL;
        if (to != NULL)
            *to = *from;
    }
    for (int64_t second = first_second; second <= series->newest; second++) {
        const struct second_row *from = series_second(series, second);
        struct second_row *to =
            from->watched != 0 ? series_change_second(moved, second + seconds) : NULL;
        if (to != NULL)
            *to = *from;
    }
    for (size_t i = 0; i < series->stay_count; i++) {
        series->stays[i].first += seconds;
        series->stays[i].last += seconds;
        series_note_stay(moved, &series->stays[i]);
    }
    free(series);
    return moved;
}
