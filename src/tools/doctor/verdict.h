/* What doctor concludes from the engine's status, as docs/reference/api.md describes it. */
#pragma once

#include "base/util.h"
#include "codec/json_text.h"

/* Also the exit status. */
enum diagnosis {
    DIAGNOSIS_WELL,
    DIAGNOSIS_DEGRADED,
    DIAGNOSIS_UNUSABLE,
};

enum diagnosis diagnose_gpu(const json_t *gpu);
enum diagnosis diagnose_node(const json_t *status);
const char *diagnosis_name(enum diagnosis diagnosis);

/* A new array: the GPU's fields, with those of its MIG instances in place of their like. */
json_t *fields_to_judge(const json_t *gpu);
