/* The file of dcgmi diag -c: parameters for each model of GPU. */
#pragma once

#include "compat/dcgmi/diag/parameters.h"

enum {
    DIAG_FILE_MAX_KIB = 1024
};

struct diag_sku {
    uint32_t device_id;
    diag_parameters parameters;
};
typedef ARRAY_OF(struct diag_sku) diag_skus;

/* `path` is only for messages. Keys that have no meaning here go into the plan's notes. */
bool diag_file_parse(struct diag_plan *plan, const char *path, const struct buffer *text,
                     diag_skus *skus, struct buffer *error);

/* NULL if the file has no entry for it. */
const struct diag_sku *diag_file_find(const diag_skus *skus, uint32_t device_id);
