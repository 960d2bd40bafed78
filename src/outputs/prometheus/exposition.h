/* Writing Prometheus's classic text format, so that it parses whatever the text in it. */
#pragma once

#include "base/buffer.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* Its HELP and TYPE lines are written with its first row, so an empty family leaves no trace. */
struct metric_family {
    struct buffer *page;
    const char *name, *type, *help;
    bool begun;
};

/* Labels as a row has them: `name="value"`, escaped, with commas between. Zeroed, there are none.
 */
struct labels {
    struct buffer text;
    struct label_span {
        size_t start, name_length, length;
    } * spans; /* where each is in the text, so that lists can be merged without reading it */
    size_t count, capacity;
};

void labels_add(struct labels *labels, const char *name, const char *value);
void labels_add_number(struct labels *labels, const char *name, int64_t value);
void labels_clear(struct labels *labels); /* keeps the memory */
void labels_free(struct labels *labels);

/*
 * Appends to a row's labels up to three lists that are sorted by name, as one. A name is taken from
 * its first list. Any may be NULL.
 */
void labels_merge(struct buffer *row, const struct labels *first, const struct labels *second,
                  const struct labels *third);

/* The finished labels of several rows. */
struct label_lists {
    struct buffer *items;
    size_t count;
};

void label_lists_free(struct label_lists *lists);

/* Whole lines that were written beforehand. */
void family_add_rows(struct metric_family *family, const struct buffer *rows);

/* A row whose labels are two lists, either of which may be NULL or empty. */
void family_row(struct metric_family *family, const struct labels *labels,
                const struct labels *more, const char *value_format, ...) PRINTF_LIKE(4, 5);

/* A row whose labels are finished, and not empty. */
void family_merged_row(struct metric_family *family, const char *labels, const char *value);
