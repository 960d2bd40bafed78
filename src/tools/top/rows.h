/* The rows of top's table: each GPU, and then its MIG instances. */
#pragma once

#include "tools/top/measures.h"

struct top_row {
    const struct doc_gpu *gpu;
    const struct doc_instance *instance; /* NULL in the GPU's own row */
    const doc_fields *fields;
    const doc_findings *findings;
    enum health_level health;
    char label[24];   /* "0", or "0/2" with the instance's GPU_I_ID */
    const char *name; /* the GPU's model, or the instance's profile */
};
typedef ARRAY_OF(struct top_row) top_rows;

/* They point into the status. */
top_rows rows_of(struct arena *arena, const struct doc_status *status);

/* False if the measure belongs in other rows: the GPU's, or those of its instances. */
bool row_has_measure(const struct top_row *row, enum top_measure measure);

int rows_label_width(const top_rows *rows);

/* The GPU's name without the brands that would crowd out its model. */
const char *gpu_short_name(const struct doc_gpu *gpu);
