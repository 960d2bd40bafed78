/* Every series of a node, whether an engine is adding to them or they were read from its file. */
#pragma once

#include "base/buffer.h"
#include "config/selector.h"
#include "services/history/series.h"

#define HISTORY_FILE "history.bin"

enum {
    MAX_SERIES = 2 * MAX_GPUS, /* of which at most half are MIG instances */
    FILE_BYTES_PER_SERIES = 512 * 1024,
};

/* Starts zeroed. In the order of the GPUs' numbers, each before its instances. */
struct past {
    struct gpu_series *series[MAX_SERIES];
    size_t count;
    bool simulated;
};

void past_clear(struct past *past);

/*
 * Finds or adds it, and gives it that name. To make room, a series that has been silent for a
 * minute before `now` is dropped; with none such, it gives NULL.
 */
struct gpu_series *past_series(struct past *past, const struct series_name *name, int64_t now);

/* Drops those that have nothing of the last day. */
void past_forget_old(struct past *past, int64_t now);

/* past_file.c: appends everything, or only what has changed since it was last called. */
void past_write(struct past *past, bool whole, struct buffer *out);

/* Takes what is sound and not later than `now`. False if anything had to be left out. */
bool past_read(struct past *past, const char *bytes, size_t length, int64_t now);

/* The same from a state folder. Returns 0, EILSEQ for that, or why the file cannot be read. */
int past_load(struct past *past, const char *folder, int64_t now, size_t *file_bytes);

/* past_query.c */
struct history_range {
    int64_t start, step, count;
    int64_t end; /* the first second that is not asked about; the last point may reach beyond it */
    double offset; /* from the number of a second to its time */
};

/* A document with no series yet. */
struct doc_history history_range_describe(const struct history_range *range, int64_t now,
                                          bool simulated);

/* `columns` has a bit for each that is wanted. */
struct doc_series series_describe(struct arena *arena, struct gpu_series *series,
                                  const struct history_range *range, uint32_t columns);
doc_process_stays series_describe_processes(struct arena *arena, const struct gpu_series *series,
                                            const struct history_range *range);

/* `visible` may be NULL for all GPUs. Gives NULL, with *error, for a query that makes no sense. */
struct doc_history *past_answer(struct arena *arena, struct past *past,
                                const struct history_query *query, const struct selector *visible,
                                int64_t now, double offset, struct buffer *error);

/* Whether any GPU or instance of the selector's, which may be NULL, could be on that GPU. */
bool selector_shows_gpu(const struct selector *visible, unsigned gpu);
