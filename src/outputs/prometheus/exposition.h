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

/* Appends `name="value"` to a list of labels, after a comma if one is needed. */
void labels_add(struct buffer *labels, const char *name, const char *value);
void labels_add_number(struct buffer *labels, const char *name, int64_t value);

/* Appends up to three lists that are sorted by name as one. A name is taken from its first list. */
void labels_merge(struct buffer *labels, const char *first, const char *second, const char *third);

struct label_lists {
    struct buffer *items;
    size_t count;
};

void label_lists_free(struct label_lists *lists);

/* Whole lines that were written beforehand. */
void family_add_rows(struct metric_family *family, const struct buffer *rows);

/* A row whose labels are two lists, either of which may be NULL or empty. */
void family_row(struct metric_family *family, const struct buffer *labels,
                const struct buffer *more, const char *value_format, ...) PRINTF_LIKE(4, 5);
